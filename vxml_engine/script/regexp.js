// RegExp.$1 to RegExp.$9, which the engines of older platforms had and their apps use.
(() => {
  const { exec } = RegExp.prototype;
  RegExp.prototype.exec = function (text) {
    const match = exec.call(this, text);
    if (match) for (let group = 1; group <= 9; group++) RegExp[`$${group}`] = match[group] ?? "";
    return match;
  };
  return RegExp;
})()
