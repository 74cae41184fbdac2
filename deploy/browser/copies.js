// A lighter copy of a photo that is too large to send: fewer bytes first, fewer pixels only after that.
import { noticesOf } from "./notices.js";

const MOST_CANVAS_PIXELS = 16e6; // Safari on a phone draws nothing on a larger canvas

/** The smallest scale that keeps every side that the market asks for. */
function leastScale({ width, height }, least) {
  const sides = { width, height, longest: Math.max(width, height), shortest: Math.min(width, height) };
  return Math.min(1, Math.max(...Object.entries(least).map(([side, pixels]) => pixels / sides[side])));
}

/** `{ blob, width, height, shrunk }`, or null if no copy fits. It rejects if the browser cannot read the file. */
export async function lighterCopy(file, largest, least) {
  const [notices, bitmap] = [await noticesOf(file), await createImageBitmap(file)];
  const floor = leastScale(bitmap, least);
  let scale = Math.min(1, Math.sqrt(MOST_CANVAS_PIXELS / (bitmap.width * bitmap.height)));
  try {
    for (; ; scale *= 0.85) {
      scale = Math.max(scale, floor);
      const [width, height] = [Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale)];
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff", imageSmoothingQuality: "high" });
      pen.fillRect(0, 0, width, height);
      pen.drawImage(bitmap, 0, 0, width, height);
      for (const quality of [0.95, 0.88]) {
        const bare = await new Promise((done) => canvas.toBlob(done, "image/jpeg", quality));
        const blob = bare && new Blob([bare.slice(0, 2), notices, bare.slice(2)]);
        if (blob && blob.size <= largest) return { blob, width, height, shrunk: scale < 1 };
      }
      if (scale === floor) return null;
    }
  } finally {
    bitmap.close();
  }
}
