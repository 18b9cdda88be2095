// VoiceXML's variable scopes (section 5.1). A chain is an array of scope objects, outermost first.
// Values leave as JSON text, or boxed in an array of one, which Python holds without looking inside.
(() => {
  const { parse, stringify } = JSON; // Old apps bring a JSON of their own.
  const runners = [];
  const scopes = new WeakSet();

  // A script's functions are hoisted outside every `with`; `$hoisted$` reads them from there.
  const run = (chain, source, value) =>
    (runners[chain.length] ??= Function("$chain$", "$source$", "$value$",
      "function $hoisted$($name$) { return eval($name$) }" +
      chain.map((_, depth) => `with ($chain$[${depth}])`).join("") + "return eval($source$)",
    )).call(chain[chain.length - 1], chain, source, value);

  const text = (value) => String(value).toWellFormed();
  const top = (chain) => chain[chain.length - 1];
  const refuse = () => { throw new TypeError("session variables are read-only"); };
  const views = new WeakMap();
  const readOnly = (value) => {
    if (typeof value !== "object" || value === null) return value;
    if (!views.has(value)) {
      const get = (target, key) => readOnly(target[key]);
      views.set(value, new Proxy(value, { get, set: refuse, defineProperty: refuse, deleteProperty: refuse }));
    }
    return views.get(value);
  };
  const named = (scope, name) =>
    Object.defineProperty(scope, name, { value: scope, writable: true, configurable: true });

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

  // What is submitted for a value: a string, a recording, or for a plain object each of its properties.
  const fields = (name, value, depth) =>
    value?.$recording$ !== undefined ? [[name, value.$recording$]]
      : value?.toString === Object.prototype.toString && typeof value === "object" && depth < 8
        ? Object.keys(value).flatMap((key) => fields(`${name}.${key}`, value[key], depth + 1))
        : [[name, text(value)]];

  let sip;
  const operations = {
    session(json, qualified) {
      const session = named(Object.assign(Object.create(null), parse(json)), "session");
      session[Symbol.unscopables] = Object.assign(Object.create(null), parse(qualified));
      const { connection } = session, { requesturi, uri } = connection.protocol.sip ?? {};
      sip = connection.protocol.sip;
      connection.originator = connection[connection.originator];
      if (requesturi) { // RFC 5552 section 2.4
        Object.defineProperty(requesturi, "toString", { value: () => uri, enumerable: false, writable: true });
        connection.ccxml = requesturi.ccxml;
      }
      return [readOnly(session)];
    },
    media(_, json) { sip.media = parse(json); },
    enter(chain, name) {
      const scope = Object.create(null);
      if (name) scopes.add(named(scope, name));
      return [...chain, scope];
    },
    share(chain, name) {
      // The same variables, with one more name for them.
      const names = Object.create(null);
      names[name] = top(chain);
      return [...chain.slice(0, -1), names, top(chain)];
    },
    evaluate: (chain, source) => [run(chain, source)],
    test: (chain, source) => !!run(chain, source),
    text: (chain, source) => stringify(text(run(chain, source))),
    describe: (_, box) => stringify(text(box[0])),
    dump: (_, box) => stringify(box[0], (_, value) => (typeof value === "bigint" ? `${value}` : value)) ?? "null",
    declare(chain, name, box) {
      if (box || !(name in top(chain))) top(chain)[name] = box?.[0];
    },
    store(chain, json) { Object.assign(top(chain), parse(json)); },
    assign(chain, name, owner, property, box) {
      const holder = owner && run(chain, owner);
      if (property && scopes.has(holder) && !(property in holder)) {
        throw new ReferenceError(`${name} is not defined`);
      }
      run(chain, `${name} = $value$`, box?.[0]);
    },
    owns: (chain, name) => chain.findLastIndex((scope) => name in scope),
    firstUnset(chain, [names], start) {
      const scope = top(chain);
      while (start < names.length && scope[names[start]] !== undefined) start++;
      return start;
    },
    isSet: (chain, name) => top(chain)[name] !== undefined,
    result(chain, json) {
      const results = json ? parse(json) : undefined;
      top(chain).lastresult$ = results && Object.assign(results, results[0]);
    },
    namelist: (chain, json) => [Object.fromEntries(parse(json).map((name) => [name, read(chain, name)]))],
    fields: (chain, json) => stringify(parse(json).flatMap((name) => fields(name, read(chain, name), 0))),
    array(chain, source) {
      const array = run(chain, source);
      if (!Array.isArray(array)) throw new TypeError("<foreach> needs an array");
      return [array.slice()];
    },
    length: (_, box) => box[0].length,
    element: (_, box, index) => [box[0][index]],
    parse: (_, json) => [parse(json)],
    script(chain, source, variables) {
      const scope = top(chain), names = parse(variables);
      // Declared first, or `var x = 1` would set an outer x.
      for (const name of names) if (!(name in scope)) scope[name] = undefined;
      let hoisted;
      const adopt = (always) => {
        for (const name of names) {
          const value = hoisted(name);
          if (value !== undefined && (always || scope[name] === undefined)) scope[name] = value;
        }
      };
      run(chain, `$value$($hoisted$);${source}`, (reader) => { hoisted = reader; adopt(true); });
      adopt(false); // Functions declared inside blocks.
    },
  };
  return (operation, a, b, c, d, e) => operations[operation](a, b, c, d, e);
})()
