// What the functions of operations.js share. Its value compiles one of them, with these names in sight.
(() => {
  const { parse, stringify } = JSON; // Old apps bring a JSON of their own.
  const runners = [];
  const scopes = new WeakSet();
  let sip;

  const top = (chain) => chain[chain.length - 1];
  const toText = (value) => String(value).toWellFormed();
  const named = (scope, name) =>
    Object.defineProperty(scope, name, { value: scope, writable: true, configurable: true });

  // A script's functions are hoisted outside every `with`; `$hoisted$` reads them from there.
  const run = (chain, source, value) =>
    (runners[chain.length] ??= Function("$chain$", "$source$", "$value$",
      "function $hoisted$($name$) { return eval($name$) }" +
      chain.map((_, depth) => `with ($chain$[${depth}])`).join("") + "return eval($source$)",
    )).call(top(chain), chain, source, value);

  // A form item's name need not be an identifier.
  const read = (chain, name) => {
    const scope = chain.findLast((each, depth) => depth && name in each);
    return scope ? scope[name] : run(chain, name);
  };

  // SpiderMonkey's, which most platforms ran.
  globalThis.uneval = (value) => `(${stringify(value)})`;
  Object.defineProperty(Object.prototype, "toSource", {
    value() { return `(${stringify(this)})`; }, writable: true, configurable: true,
  });

  return (source) => eval(source);
})()
