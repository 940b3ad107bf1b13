import { beanstalkd } from "./adapters/beanstalkd.js";

export default beanstalkd("-F");
