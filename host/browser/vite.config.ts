import { defineConfig } from "vite";

export default defineConfig({
  // An export may be served from any sub-path.
  base: "./",
  build: { target: "es2023", assetsInlineLimit: 0, chunkSizeWarningLimit: 1000, reportCompressedSize: false },
  worker: { format: "es" },
});
