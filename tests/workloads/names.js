// Burns a second of CPU time in hotLoop, which is WebAssembly: only a perf map has its name.
const hotLoop = "0061736d01000000" + "01050160017f00" + "03020100" + "0707010372756e0000" +
  "0a10010e000340200041016b22000d000b0b" + "0011046e616d65010a010007686f744c6f6f70";
const { run } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(hotLoop, "hex"))).exports;

while (process.cpuUsage().user < 1e6) run(1e7);
