// A canvas drops all metadata. This cuts the copyright notice and the AI disclosure out of a photo, as segments
// for its JPEG copy. What they mean is left to the server, which reads them as it would in the original.

const LONGEST_SEGMENT = 65533;
const XMP_PARTS = [
  /<(\w+):(rights|subject)(?:\s[^<>]*)?>[^]{0,20000}?<\/\1:\2>/g,
  /<\w+:DigitalSourceType\b[^<>]{0,200}>[^<>]{0,300}/g,
];
const XMP_ATTRIBUTES = /\s\w+:(?:rights|DigitalSourceType)\s*=\s*(["'])[^<]{0,20000}?\1/g;
const SIGNED_SOURCE_TYPE = /digitalSourceType[^]{2,8}?http[\w:./\\]{1,150}/g;
const EXIF_COPYRIGHT = 0x8298;

// Bytes are held as strings of one character each, so that patterns can search them.
function asText(bytes) {
  const pieces = [];
  for (let at = 0; at < bytes.length; at += 0x4000) pieces.push(String.fromCharCode.apply(null, bytes.subarray(at, at + 0x4000)));
  return pieces.join("");
}
const asBytes = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
const bigEndian = (number, size) => asText(Uint8Array.from({ length: size }, (_, at) => number >> (8 * (size - 1 - at))));
const numberAt = (text, at, size, little) =>
  [...text.slice(at, at + size)][little ? "reduceRight" : "reduce"]((sum, byte) => sum * 256 + byte.charCodeAt(0), 0);
const allOf = (text, pattern) => [...new Set(text.match(pattern))].join("");

function segment(marker, prefix, body) {
  const whole = (prefix + body).slice(0, LONGEST_SEGMENT);
  return body ? bigEndian(marker, 2) + bigEndian(whole.length + 2, 2) + whole : "";
}

async function inflated(text) {
  const stream = new Blob([asBytes(text)]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer().then((buffer) => asText(new Uint8Array(buffer)), () => "");
}

/** A PNG's texts by their keywords, which may be compressed. ImageMagick writes its blocks in hexadecimal. */
async function pngTexts(file) {
  const texts = new Map();
  for (let at = 8; file.startsWith("\x89PNG") && at < file.length; at += 12 + numberAt(file, at, 4)) {
    const kind = file.slice(at + 4, at + 8);
    const layout = { tEXt: /^(.*?)\0()/s, zTXt: /^(.*?)\0(\0)/s, iTXt: /^(.*?)\0(?:\0|(\x01))\0.*?\0.*?\0/s }[kind];
    const body = layout && file.slice(at + 8, at + 8 + numberAt(file, at, 4));
    const [head, keyword, compressed] = layout?.exec(body) ?? [];
    if (!head) continue;
    const text = compressed ? await inflated(body.slice(head.length)) : body.slice(head.length);
    const digits = keyword.startsWith("Raw profile type") && text.trim().split(/\s+/).slice(2).join("");
    if (digits) texts.set(keyword, digits.replace(/../g, (pair) => String.fromCharCode(parseInt(pair, 16))));
    else texts.set(keyword, kind === "iTXt" ? text : asText(new TextEncoder().encode(text)));
  }
  return texts;
}

/** From the first directory of each TIFF structure, wherever the file's format keeps it. */
function exifNotice(text) {
  for (const { index: start, 0: order } of text.matchAll(/II\*\0|MM\0\*/g)) {
    const read = (at, size) => numberAt(text, start + at, size, order[0] === "I");
    const directory = read(4, 4);
    for (let entry = 0; entry < Math.min(read(directory, 2), 200); entry++) {
      const at = directory + 2 + 12 * entry;
      if (read(at, 2) !== EXIF_COPYRIGHT) continue;
      const [length, from] = [read(at + 4, 4), start + (read(at + 4, 4) > 4 ? read(at + 8, 4) : at + 8)];
      return text.slice(from, from + length).replace(/[\0 ]+$/, "");
    }
  }
  return "";
}

function exifOf(notice) {
  const value = `${notice}\0`.padEnd(5, "\0"); // anything shorter would have to stand in the entry itself
  const entry = bigEndian(EXIF_COPYRIGHT, 2) + bigEndian(2, 2) + bigEndian(value.length, 4) + bigEndian(26, 4);
  return notice && `MM\0*${bigEndian(8, 4)}${bigEndian(1, 2)}${entry}${bigEndian(0, 4)}${value}`;
}

/** Photoshop's block of the IPTC records for the encoding, the keywords and the notice. */
function iptcOf(text, bare = "") {
  const block = /8BIM\x04\x04\0\0([^]{4})/.exec(text);
  const start = block && block.index + block[0].length;
  const records = block ? text.slice(start, start + numberAt(block[1], 0, 4)) : bare;
  let kept = "";
  for (let at = 0, end; records[at] === "\x1c"; at = end) {
    end = at + 5 + numberAt(records, at + 3, 2);
    if (["\x01\x5a", "\x02\x19", "\x02\x74"].includes(records.slice(at + 1, at + 3))) kept += records.slice(at, end);
  }
  return kept && `8BIM\x04\x04\0\0${bigEndian(kept.length, 4)}${kept}${"\0".repeat(kept.length % 2)}`;
}

function xmpOf(text) {
  const [attributes, parts] = [allOf(text, XMP_ATTRIBUTES), XMP_PARTS.map((pattern) => allOf(text, pattern)).join("")];
  return (attributes || parts) && `<rdf:Description${attributes}>${parts}</rdf:Description>`;
}

/** The segments, to stand straight after the start of a JPEG. */
export async function noticesOf(file) {
  const stored = asText(new Uint8Array(await file.arrayBuffer()));
  const texts = await pngTexts(stored);
  const text = [stored, ...texts.values()].join("\0");
  return asBytes(
    segment(0xffe1, "Exif\0\0", exifOf(exifNotice(text) || (texts.get("Copyright") ?? ""))) +
      segment(0xffe1, "http://ns.adobe.com/xap/1.0/\0", xmpOf(text)) +
      segment(0xffed, "Photoshop 3.0\0", iptcOf(text, texts.get("Raw profile type iptc"))) +
      segment(0xffeb, "", allOf(stored, SIGNED_SOURCE_TYPE)),
  );
}
