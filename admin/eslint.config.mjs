import { createRequire } from "node:module";

// The tools are installed once, for the tests of clients.
const require = createRequire(import.meta.resolve("../e2e/node/package.json"));

export default [
  require("@eslint/js").configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { globals: require("globals").browser },
    rules: {
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }))],
    },
  },
];
