// Starts the scripts' clock at a chosen moment, for tests.
(start) => {
  const Real = Date, shift = start - Real.now(), now = () => Math.round(Real.now() + shift);
  globalThis.Date = new Proxy(Real, {
    construct: (_, values, type) => Reflect.construct(Real, values.length ? values : [now()], type),
    apply: () => new Real(now()).toString(),
    get: (_, key) => (key === "now" ? now : Real[key]),
  });
}
