import { redis } from "./adapters/redis.js";

export default redis({ appendfsync: "no" });
