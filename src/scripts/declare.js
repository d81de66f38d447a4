// Runs the statements of `declare`, and returns the calls that they made as [function, name, argument].
(function (statements) {
  const table = {};
  const calls = [];

  function name(value, what) {
    if (typeof value !== "string" || value === "") throw new TypeError(`Expected ${what}, in quotes.`);
    return value;
  }

  function indexParts(parts) {
    if (!Array.isArray(parts) || parts.length === 0) throw new TypeError("Expected a list of {fieldName, order}.");
    const read = parts.map((part) => {
      const order = String(part.order ?? "asc").toLowerCase();
      const descends = ["desc", "-1", "false"].includes(order);
      if (!descends && !["asc", "1", "true"].includes(order)) throw new TypeError("An order is 'asc' or 'desc'.");
      return [name(part.fieldName ?? part.filedName, "a fieldName"), descends];
    });
    if (new Set(read.map(([field]) => field)).size < read.length) throw new TypeError("An index names a field twice.");
    return read;
  }

  const type = (value) => name(value, "a type such as 'TapString'");
  const nothing = () => null;
  const readers = {
    addField: type,
    updateField: type,
    upsertField: type,
    removeField: nothing,
    setPk: nothing,
    unsetPk: nothing,
    addIndex: indexParts,
    removeIndex: nothing,
  };
  const functions = new Proxy(readers, {
    get(_, key) {
      const wanted = key === "unSetPk" ? "unsetPk" : key;
      if (!Object.hasOwn(readers, wanted)) {
        throw new TypeError(`TapModelDeclare has no ${String(key)}. It has ${Object.keys(readers).join(", ")}.`);
      }
      return (first, subject, argument) => {
        if (first !== table) throw new TypeError("The first argument must be tapTable.");
        calls.push([wanted, name(subject, "a name"), readers[wanted](argument)]);
      };
    },
  });
  statements(functions, table, true, false);
  return calls;
});
