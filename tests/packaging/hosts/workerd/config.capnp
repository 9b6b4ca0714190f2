using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      modules = [
        (name = "worker.js", esModule = embed "bundle.js"),
        (name = "tfjs-backend-wasmgrad/dist/wasmgrad-simd.wasm",
         wasm = embed "../node_modules/tfjs-backend-wasmgrad/dist/wasmgrad-simd.wasm"),
      ],
      compatibilityDate = "2025-01-01",
    )),
    # The worker may reach no address.
    (name = "internet", network = (allow = [])),
  ],
);
