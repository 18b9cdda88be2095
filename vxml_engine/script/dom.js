// The read-only DOM of VoiceXML 2.1 appendix D, over the JSON of document/data.py.
// Nodes are made when first touched, as most scripts read a few values of a large reply.
(() => {
  const TYPES = {
    ELEMENT_NODE: 1, ATTRIBUTE_NODE: 2, TEXT_NODE: 3, CDATA_SECTION_NODE: 4, ENTITY_REFERENCE_NODE: 5,
    ENTITY_NODE: 6, PROCESSING_INSTRUCTION_NODE: 7, COMMENT_NODE: 8, DOCUMENT_NODE: 9,
    DOCUMENT_TYPE_NODE: 10, DOCUMENT_FRAGMENT_NODE: 11, NOTATION_NODE: 12,
  };
  const readOnly = () => {
    throw new DOMException("the data is read-only", "NoModificationAllowedError");
  };
  const localPart = (name) => name.slice(name.indexOf(":") + 1);

  class NodeList extends Array {
    item(index) { return this[index] ?? null; }
  }

  class NamedNodeMap extends NodeList {
    getNamedItem(name) { return this.find((each) => each.name === name) ?? null; }
    getNamedItemNS(uri, name) {
      return this.find((each) => each.namespaceURI === (uri || null) && each.localName === name) ?? null;
    }
  }

  class Node {
    // `raw` is [type, content, name, namespace, ...attributes].
    #raw; #parent; #index; #children;
    constructor(raw, parent, index) { this.#raw = raw; this.#parent = parent; this.#index = index; }
    static raw(node) { return node.#raw; }
    static holder(node) { return node.#parent; }

    get nodeType() { return this.#raw[0]; }
    get nodeName() { return this.#raw[2] ?? { 3: "#text", 8: "#comment", 9: "#document" }[this.#raw[0]]; }
    get nodeValue() { return typeof this.#raw[1] === "string" ? this.#raw[1] : null; }
    set nodeValue(_) { readOnly(); }
    get namespaceURI() { return this.#raw[3] ?? null; }
    get localName() { return this.nodeType <= 2 ? localPart(this.nodeName) : null; }
    get prefix() { return this.nodeName.includes(":") ? this.nodeName.split(":")[0] : null; }
    set prefix(_) { readOnly(); }
    get attributes() { return null; }
    get parentNode() { return this.nodeType === 2 ? null : this.#parent; }
    get ownerDocument() { return this.#parent && (this.#parent.ownerDocument ?? this.#parent); }
    get childNodes() {
      const content = this.nodeType === 2 ? [this.#raw[1]] : this.nodeValue === null ? this.#raw[1] : [];
      return (this.#children ??= NodeList.from(content, (raw, index) =>
        typeof raw === "string" ? new CharacterData([3, raw], this, index)
          : new (raw[0] === 1 ? Element : CharacterData)(raw, this, index)));
    }
    get firstChild() { return this.childNodes.item(0); }
    get lastChild() { return this.childNodes.item(this.childNodes.length - 1); }
    get previousSibling() { return this.parentNode?.childNodes.item(this.#index - 1) ?? null; }
    get nextSibling() { return this.parentNode?.childNodes.item(this.#index + 1) ?? null; }
    get textContent() { return this.nodeValue ?? textOf(this.#raw); }
    hasChildNodes() { return this.childNodes.length > 0; }
    hasAttributes() { return this.attributes?.length > 0; }
    isSupported(feature) { return /^(core|xml)$/i.test(feature); }
    normalize() {}
  }

  const textOf = (raw) =>
    typeof raw === "string" ? raw : typeof raw[1] === "string" ? "" : raw[1].map(textOf).join("");

  class CharacterData extends Node {
    get data() { return this.nodeValue; }
    set data(_) { readOnly(); }
    get length() { return this.data.length; }
    get target() { return Node.raw(this)[2]; }
    substringData(offset, count) {
      if (offset < 0 || offset > this.length || count < 0) throw new DOMException("out of range", "IndexSizeError");
      return this.data.substr(offset, count);
    }
  }

  class Attr extends Node {
    get name() { return this.nodeName; }
    get value() { return this.nodeValue; }
    set value(_) { readOnly(); }
    get specified() { return true; }
    get ownerElement() { return Node.holder(this); }
  }

  // Searches the JSON, so that only the nodes on the way to a hit are made.
  function search(node, test) {
    const found = new NodeList(), path = [];
    (function visit(children) {
      for (let index = 0; index < children.length; index++) {
        const raw = children[index];
        if (raw[0] !== 1) continue;
        path.push(index);
        if (test(raw)) found.push(path.reduce((parent, step) => parent.childNodes[step], node));
        visit(raw[1]);
        path.pop();
      }
    })(Node.raw(node)[1]);
    return found;
  }

  class Parent extends Node {
    getElementsByTagName(name) { return search(this, (raw) => name === "*" || raw[2] === name); }
    getElementsByTagNameNS(uri, name) {
      return search(this, (raw) =>
        (uri === "*" || raw[3] === (uri || null)) && (name === "*" || localPart(raw[2]) === name));
    }
  }

  class Element extends Parent {
    #attributes;
    get tagName() { return this.nodeName; }
    get attributes() {
      return (this.#attributes ??= NamedNodeMap.from(Node.raw(this).slice(4), ([name, uri, value]) =>
        new Attr([2, value, name, uri], this)));
    }
    getAttributeNode(name) { return this.attributes.getNamedItem(name); }
    getAttributeNodeNS(uri, name) { return this.attributes.getNamedItemNS(uri, name); }
    getAttribute(name) { return this.getAttributeNode(name)?.value ?? ""; }
    getAttributeNS(uri, name) { return this.getAttributeNodeNS(uri, name)?.value ?? ""; }
    hasAttribute(name) { return this.getAttributeNode(name) !== null; }
    hasAttributeNS(uri, name) { return this.getAttributeNodeNS(uri, name) !== null; }
  }

  class Document extends Parent {
    get documentElement() { return this.childNodes.find((each) => each.nodeType === 1); }
    get doctype() { return null; }
    get implementation() { return { hasFeature: this.isSupported }; }
    getElementById(id) {
      return search(this, (raw) =>
        raw.slice(4).some(([name, , value]) => localPart(name) === "id" && value === id)).item(0);
    }
  }

  const WRITERS = `appendChild appendData cloneNode createAttribute createAttributeNS createCDATASection
    createComment createDocumentFragment createElement createElementNS createEntityReference
    createProcessingInstruction createTextNode deleteData importNode insertBefore insertData removeAttribute
    removeAttributeNS removeAttributeNode removeChild removeNamedItem removeNamedItemNS replaceChild
    replaceData setAttribute setAttributeNS setAttributeNode setAttributeNodeNS setNamedItem setNamedItemNS
    splitText`;
  for (const name of WRITERS.split(/\s+/)) {
    for (const type of [Node, NamedNodeMap]) Object.defineProperty(type.prototype, name, { value: readOnly });
  }
  Object.assign(Node, TYPES);
  Object.assign(Node.prototype, TYPES);
  globalThis.Node = Node;
  return (json) => [new Document([9, JSON.parse(json)], null)];
})()
