import { omp } from "../../../src/harness/omp/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { describeSameRequests } from "../same-requests.ts";
import { realOmp } from "./real.ts";

const install = () => new Scratch({ omp: realOmp() });
describeMetering("OMP", omp, install);
describeContainment("OMP", omp, install);

describeSameRequests(
  "OMP",
  omp,
  install,
  {
    Anthropic: {
      settings: { auth_profile: "anthropic", model: "anthropic/claude-opus-4-8" },
      env: { PI_CACHE_RETENTION: "long" },
    },
    OpenAI: { settings: { model: "openai/gpt-5.6" }, env: { PI_CACHE_RETENTION: "long" } },
    "a host with its own dialect": {
      settings: { provider_url: "https://api.deepseek.com", model: "deep/deepseek-v4-pro" },
    },
  },
  {
    inRequests: [
      // How long the command took.
      /\\n\\n\[took [\d.]+s\]/,
      // Only at Anthropic's address does OMP ask for a credit, which it would spend on a fallback model.
      /,fallback-credit-2026-06-01/,
      // At any address but Anthropic's, OMP also asks for this where the model does it unasked.
      /,interleaved-thinking-2025-05-14/,
    ],
  },
);
