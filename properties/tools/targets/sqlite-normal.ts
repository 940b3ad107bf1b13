import { sqlite } from "./adapters/sqlite.js";

export default sqlite("WAL", "NORMAL");
