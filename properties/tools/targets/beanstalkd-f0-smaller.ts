import { beanstalkd } from "./adapters/beanstalkd.js";

// Stays below the two sizes that a restart loses.
export default { ...beanstalkd("-f0"), maxBodyBytes: 65_533 };
