import { opencode } from "../../../src/harness/opencode/index.ts";
import { describeEnvironment, RPC_GATEWAYS } from "../environment.ts";
import { install } from "./real.ts";

describeEnvironment(opencode, install, RPC_GATEWAYS);
