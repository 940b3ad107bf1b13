import { beanstalkd } from "./adapters/beanstalkd.js";

// A restart loses bodies of 65,534 and 65,535 bytes. This stays below them, to look for other failures.
export default { ...beanstalkd("-f0"), maxBodyBytes: 65_533 };
