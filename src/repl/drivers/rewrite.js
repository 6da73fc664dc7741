// Turns a call into the body of an async function whose top-level declarations are globals.
// That is what lets a call `await`, `import`, and declare a name again. Lines keep their numbers.
// This file is joined to the front of driver.js.
/* exported rewrite, isUnfinished, syntaxReport */

const acorn = require("internal/deps/acorn/acorn/dist/acorn");

function parse(source) {
  return acorn.parse(source, {
    ecmaVersion: "latest",
    allowAwaitOutsideFunction: true,
    allowImportExportEverywhere: true,
  });
}

function isUnfinished(source) {
  try {
    parse(source);
    return false;
  } catch (error) {
    return error.pos >= source.trimEnd().length || /^Unterminated (template|comment)/.test(error.message);
  }
}

function syntaxReport(error, source, file) {
  const { line, column } = error.loc;
  const from = column > 100 ? column - 60 : 0;
  const shown = source.split("\n")[line - 1]?.slice(from, from + 160).trimEnd() ?? "";
  const caret = `${shown.slice(0, column - from).replace(/\S/g, " ")}^`;
  return `${file}:${line}\n${shown}\n${caret}\nSyntaxError: ${error.message.replace(/ \(\d+:\d+\)$/, "")}`;
}

function boundNames(pattern) {
  if (!pattern) return [];
  if (pattern.type === "Identifier") return [pattern.name];
  const parts = pattern.properties ?? pattern.elements ?? [pattern.value ?? pattern.left ?? pattern.argument];
  return parts.flatMap(boundNames);
}

/** Calls `visit` with each node that is outside every function and class, children first. */
function walk(node, parent, visit) {
  if (/Function|ClassBody/.test(node.type)) return;
  for (const key in node) {
    for (const child of [node[key]].flat()) if (child?.type) walk(child, node, visit);
  }
  visit(node, parent);
}

/** The tree of `source`, where `{a: 1}` is an object, as it is at Node's own prompt. */
function parseCall(source) {
  if (/^\s*\{/.test(source) && source.trimEnd().endsWith("}")) {
    try {
      return [`(${source})`, parse(`(${source})`)];
    } catch {
      // A block, then.
    }
  }
  return [source, parse(source)];
}

/**
 * Gives the `names` to make global, a script that defines the top-level `functions`, and the `body`
 * to run after it. The body returns the last expression's value in an array, so that a promise is not
 * awaited, and expects `$shx` to have `freeze`, `expect` and `unlessInterrupted`.
 */
function rewrite(call) {
  const [source, tree] = parseCall(call);
  const lineBreaks = (start, end) => source.slice(start, end).replace(/.+/g, "");
  const names = [];
  const edits = [];
  const replace = (start, end, text) => edits.push({ start, end, text: text + lineBreaks(start, end) });
  const insert = (at, text) => replace(at, at, text);
  const quoted = (list) => list.map((name) => JSON.stringify(name)).join();

  function assignInstead(node, parent) {
    const declared = node.declarations.flatMap(({ id }) => boundNames(id));
    for (const name of declared) names.push(name);
    // After `0,` a pattern in braces is not a block.
    replace(node.start, node.start + node.kind.length, parent.left === node ? "" : "0,");
    for (const { init, end } of node.declarations) if (!init && node.kind === "let") insert(end, "=void 0");
    if (parent.init !== node && parent.left !== node && source[node.end - 1] !== ";") insert(node.end, ";");
    if (node.kind === "const") insert(node.end, `$shx.freeze(${quoted(declared)});`);
  }

  function awaitInstead(node) {
    const key = ({ name, value }) => name ?? value;
    const attributes = (node.attributes ?? []).map((each) => `${quoted([key(each.key)])}:${each.value.raw}`);
    const wanted = [];
    const targets = node.specifiers.map(({ type, imported, local }) => {
      names.push(local.name);
      if (type === "ImportNamespaceSpecifier") return `${local.name}=`;
      wanted.push(imported ? key(imported) : "default");
      return `{${quoted(wanted.slice(-1))}:${local.name}}=`;
    });
    const module = `await import(${node.source.raw},{with:{${attributes}}})`;
    replace(node.start, node.end, `;0,${targets.join("")}$shx.expect(${module},${node.source.raw},${quoted(wanted)});`);
  }

  let functions = "";
  let copied = 0;
  function hoist(node, after = "") {
    functions += `${lineBreaks(copied, node.start)}${source.slice(node.start, node.end)};${after}`;
    copied = node.end;
  }

  walk(tree, null, (node, parent) => {
    if (node.kind === "var") {
      assignInstead(node, parent);
    } else if (node.type === "AwaitExpression") {
      replace(node.start, node.start + "await".length, "await $shx.unlessInterrupted(");
      insert(node.end, ")");
    } else if (node.type === "ForOfStatement" && node.await) {
      insert(node.body.start, "{await $shx.unlessInterrupted();");
      insert(node.body.end, "}");
    }
  });
  for (const statement of tree.body) {
    // A module's source, pasted, has `export` before its declarations.
    const node = (statement.type === "ExportNamedDeclaration" && statement.declaration) || statement;
    if (node !== statement) replace(statement.start, node.start, ";");
    if (node.directive === "use strict") {
      hoist(node);
    } else if (node.type === "FunctionDeclaration") {
      names.push(node.id.name);
      hoist(node, `this.${node.id.name}=${node.id.name};`);
      replace(node.start, node.end, ";");
    } else if (node.type === "ClassDeclaration") {
      names.push(node.id.name);
      insert(node.start, `;${node.id.name}=`);
      insert(node.end, ";");
    } else if (node.type === "ImportDeclaration") {
      awaitInstead(node);
    } else if (node.kind === "let" || node.kind === "const") {
      assignInstead(node, tree);
    }
  }
  const last = tree.body.findLast(({ type }) => type !== "EmptyStatement");
  if (last?.type === "ExpressionStatement") {
    insert(last.start, ";return[(");
    insert(source[last.end - 1] === ";" ? last.end - 1 : last.end, ")]");
  }

  let body = "";
  let done = 0;
  for (const { start, end, text } of edits.sort((a, b) => a.start - b.start || a.end - b.end)) {
    body += source.slice(done, start) + text;
    done = end;
  }
  return { names, functions, body: (body + source.slice(done)).replace(/^#!/, "//") };
}
