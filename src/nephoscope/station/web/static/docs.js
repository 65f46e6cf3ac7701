function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

const { paths } = await (await fetch("openapi.json")).json();
for (const [path, methods] of Object.entries(paths)) {
  for (const [method, { description, parameters = [], responses }] of Object.entries(methods)) {
    const section = add(document.body, "section");
    section.className = "card";
    const title = add(add(section, "h2", `${method.toUpperCase()} `), method === "get" ? "a" : "span", path);
    title.href = path.slice(1);
    add(section, "p", description.replaceAll("`", ""));
    for (const each of parameters) {
      add(section, "li", `?${each.name}${"default" in each.schema ? ` (default ${each.schema.default})` : ""}: ${each.description.replaceAll("`", "")}`);
    }
    if (method === "get") continue;
    for (const [code, each] of Object.entries(responses)) {
      add(section, "li", `${code}: ${each.description.replaceAll("`", "")}`);
    }
  }
}
