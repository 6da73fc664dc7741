// The packages are found through NODE_PATH, which .ci/lint-drivers sets.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  {
    // Both files become the body of one function, which is given `require`.
    languageOptions: { sourceType: "script", globals: { ...globals.node, require: "readonly" } },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      // The driver keeps its own copies of the globals that user code may replace.
      "no-redeclare": ["error", { builtinGlobals: false }],
    },
  },
];
