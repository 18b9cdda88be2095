// VoiceXML's variable scopes (section 5.1). A chain is an array of scope objects, outermost first.
// Values leave as JSON text, or boxed in an array of one, which Python holds without looking inside.
//
// Compiling is most of what a new call costs, so each function is compiled alone, on its first use.
// It sees the names of runtime.js, and no other function of this file. A blank line ends it.

function session(json, qualified) {
  const refuse = () => { throw new TypeError("session variables are read-only"); };
  const views = new WeakMap();
  const get = (target, key) => readOnly(target[key]);
  const traps = { get, set: refuse, defineProperty: refuse, deleteProperty: refuse };
  const readOnly = (value) => {
    if (typeof value !== "object" || value === null) return value;
    if (!views.has(value)) views.set(value, new Proxy(value, traps));
    return views.get(value);
  };
  const scope = named(Object.assign(Object.create(null), parse(json)), "session");
  scope[Symbol.unscopables] = Object.assign(Object.create(null), parse(qualified));
  const { connection } = scope, { requesturi, uri } = connection.protocol.sip ?? {};
  sip = connection.protocol.sip;
  connection.originator = connection[connection.originator];
  if (requesturi) { // RFC 5552 section 2.4
    Object.defineProperty(requesturi, "toString", { value: () => uri, enumerable: false, writable: true });
    connection.ccxml = requesturi.ccxml;
  }
  return [readOnly(scope)];
}

function media(json) { sip.media = parse(json); }

function enter(chain, name) {
  const scope = Object.create(null);
  if (name) scopes.add(named(scope, name));
  return [...chain, scope];
}

// The same variables, with one more name for them.
function share(chain, name) {
  const names = Object.create(null);
  names[name] = top(chain);
  return [...chain.slice(0, -1), names, top(chain)];
}

function evaluate(chain, source) { return [run(chain, source)]; }

function test(chain, source) { return !!run(chain, source); }

function text(chain, source) { return stringify(toText(run(chain, source))); }

function describe(box) { return stringify(toText(box[0])); }

function dump(box) {
  return stringify(box[0], (_, value) => (typeof value === "bigint" ? `${value}` : value)) ?? "null";
}

function load(json) { return [parse(json)]; }

function declare(chain, name, box) {
  if (box || !(name in top(chain))) top(chain)[name] = box?.[0];
}

function store(chain, json) { Object.assign(top(chain), parse(json)); }

function assign(chain, name, owner, property, box) {
  const holder = owner && run(chain, owner);
  if (property && scopes.has(holder) && !(property in holder)) {
    throw new ReferenceError(`${name} is not defined`);
  }
  run(chain, `${name} = $value$`, box?.[0]);
}

function owns(chain, name) { return chain.findLastIndex((scope) => name in scope); }

function firstUnset(chain, [names], start) {
  const scope = top(chain);
  while (start < names.length && scope[names[start]] !== undefined) start++;
  return start;
}

function isSet(chain, name) { return top(chain)[name] !== undefined; }

function result(chain, json) {
  const results = json ? parse(json) : undefined;
  top(chain).lastresult$ = results && Object.assign(results, results[0]);
}

function namelist(chain, json) {
  return [Object.fromEntries(parse(json).map((name) => [name, read(chain, name)]))];
}

// What is submitted for a value: a string, a recording, or for a plain object each of its properties.
function fields(chain, json) {
  const pairs = (name, value, depth) =>
    value?.$recording$ !== undefined ? [[name, value.$recording$]]
      : value?.toString === Object.prototype.toString && typeof value === "object" && depth < 8
        ? Object.keys(value).flatMap((key) => pairs(`${name}.${key}`, value[key], depth + 1))
        : [[name, toText(value)]];
  return stringify(parse(json).flatMap((name) => pairs(name, read(chain, name), 0)));
}

function array(chain, source) {
  const value = run(chain, source);
  if (!Array.isArray(value)) throw new TypeError("<foreach> needs an array");
  return [value.slice()];
}

function length(box) { return box[0].length; }

function element(box, index) { return [box[0][index]]; }

function script(chain, source, variables) {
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
}
