import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let the folder be served from any path.
  base: "./",
  build: {
    outDir: "../dist",
    emptyOutDir: true,
    license: { fileName: "licenses.txt" },
    chunkSizeWarningLimit: 700,
  },
  worker: { format: "es" },
  server: {
    headers: {
      "Cross-Origin-Opener-Policy": "same-origin",
      "Cross-Origin-Embedder-Policy": "require-corp",
    },
  },
});
