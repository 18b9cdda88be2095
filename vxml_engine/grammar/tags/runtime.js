// Runs tags as SISR 1.0 section 6 says. evaluate.py describes the requests.
(function (shared) {
  "use strict";
  const scripts = [];
  const RealDate = Date;
  let now = null;
  const today = () => now ?? RealDate.now();

  globalThis.Date = new Proxy(RealDate, {
    construct: (_, parts) => (parts.length ? new RealDate(...parts) : new RealDate(today())),
    apply: () => new RealDate(today()).toString(),
  });
  RealDate.now = ((real) => () => now ?? real())(RealDate.now);

  function freeze(value) {
    if (Object(value) !== value || frozen.has(value)) return;
    frozen.add(Object.freeze(value));
    freeze(Object.getPrototypeOf(value));
    for (const key of Reflect.ownKeys(value)) freeze(Object.getOwnPropertyDescriptor(value, key).value);
  }
  const frozen = new Set();
  if (shared) freeze(globalThis);

  function define([text, variables, functions]) {
    new Function(text); // Alone first, so that a stray brace cannot escape the wrapping.
    const exported = functions.map((name) => `this.${name} = ${name};`).join("");
    const run = new Function(`with (arguments[0]) with (this) { ${exported} ${text}\n}`);
    return { run, variables };
  }

  function execute(number, scope, globals) {
    const { run, variables } = scripts[number];
    for (const name of variables) if (!(name in scope)) scope[name] = undefined;
    run.call(scope, globals);
  }

  class Rules {
    #latest;
    static set(rules, name, value) {
      if (name in Object.getPrototypeOf(rules)) name = `$${name}`; // A rule may be named "current".
      rules[name] = value;
      rules.#latest = name;
    }
    latest() {
      return this[this.#latest];
    }
  }
  class Meta extends Rules {
    #text;
    constructor(text) {
      super();
      this.#text = text;
    }
    current() {
      return Object.freeze({ text: this.#text, score: 1 });
    }
  }
  const nothing = Object.freeze(Object.create(null));
  freeze(Meta);

  return function (request) {
    const [time, definitions, numbers, applications, result] = JSON.parse(request);
    const values = [];
    const valueOf = (value) => (typeof value === "number" ? values[value] : value[0]);
    const globalScopes = [];
    let running = -1;
    now = time;
    try {
      for (const [number, ...definition] of definitions) {
        running = numbers.indexOf(number);
        scripts[number] = define(definition);
      }
      for (const [prelude, text, steps] of applications) {
        let globals = prelude === null ? nothing : globalScopes[prelude];
        if (!globals) {
          globals = globalScopes[prelude] = Object.create(null);
          execute(numbers[(running = prelude)], globals, nothing);
        }
        const rules = new Rules();
        const meta = new Meta(text);
        const scope = { __proto__: null, out: {}, rules, meta };
        for (const step of steps) {
          if (typeof step === "number") execute(numbers[(running = step)], scope, globals);
          else if (step.length === 1) scope.out = step[0];
          else {
            const [name, text, value] = step;
            Rules.set(rules, name, valueOf(value));
            Rules.set(meta, name, { text, score: 1 });
          }
        }
        if (scope.out?.SWI_disallow && scope.out.SWI_disallow !== "0") return '{"veto": true}';
        values.push(scope.out);
      }
      return JSON.stringify({ value: valueOf(result) });
    } catch (error) {
      if (error === null || error instanceof InternalError) throw error;
      return JSON.stringify({ error: String(error), script: running });
    }
  };
})
