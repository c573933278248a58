// Known call paths for Node. Each case runs for argv[2] seconds of CPU time under its own
// thread name.
"use strict";
const fs = require("fs");
const vm = require("vm");
const { Worker, isMainThread, workerData } = require("worker_threads");

const seconds = Number(process.argv[2]);
let sink = 0;

function spin(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003; // spin
    return sum;
}

function heavy(rounds) {
    return spin(2 * rounds) + 1; // heavy
}

function light(rounds) {
    return spin(rounds) + 1; // light
}

function split() {
    for (let i = 0; i < 20; i++) {
        sink = heavy(2000); // split heavy
        sink = light(2000); // split light
    }
}

function anonymous() {
    [1].map((x) => x + spin(40000)).map((x) => x + spin(20000)); // anonymous
}

class Größe {
    constructor() {
        this.value = this.計算𝒳();
    }

    計算𝒳() {
        return spin(50000) + 1;
    }
}

const holder = { inner: {} };
holder.inner.inferred = function () {
    return new Größe().value;
};

function names() {
    sink = holder.inner.inferred();
}

const text = "ab".repeat(300);

function regexp() {
    sink = /(a|b)*c\d/.test(text);
}

// Exports run(n), which calls the imported m.f() n times.
const WASM = "0061736d0100000001080260000060017f00020701016d01660000030201010707010372756e0001" +
    "0a1201100003401000200041016b22000d000b0b";
let instance;

function fromWasm() {
    sink = spin(5000);
}

function wasm() {
    instance ??= new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(WASM, "hex")),
        { m: { f: fromWasm } });
    instance.exports.run(20);
}

function native() {
    sink = require("crypto").pbkdf2Sync("a", "b", 2000, 32, "sha256");
}

function fromAddon() {
    return spin(20000) + 1;
}

let callBack;

function addon() {
    callBack ??= require(process.env.ADDON);
    sink = callBack(fromAddon);
}

// Equal code under ever new names, with the old collected. A stack must have only one number.
let generation = 0;

function churn() {
    const n = generation++;
    const source = "\n".repeat(n % 50) +
        `(function outer${n}() { let s = 0; for (let i = 0; i < 300; i++) s += inner${n}(); return s;
          function inner${n}() { let s = 0; for (let i = 0; i < 3000; i++) s = (s * 31 + i) % 1009; return s; } })`;
    sink = vm.runInThisContext(source, { filename: `/churn${n}.js` })();
    if (n % 4 === 0) global.gc();
}

// A scope with this many variables is laid out otherwise. The script is large, and of wide characters.
let crowded;

function large() {
    const variables = Array.from({ length: 90 }, (_, i) => `v${i}`);
    crowded ??= vm.runInThisContext("// \u0a0a\u010a far down\n".repeat(70000) +
        `(function crowded(call) { let ${variables}; const keep = () => [${variables}];\n` +
        "return call(50000) + keep.length; })", { filename: "/large.js" });
    sink = crowded(spin);
}

function descend(depth) {
    return depth ? descend(depth - 1) + 1 : spin(50000);
}

function deep() {
    sink = descend(40);
}

function worker() {
    split();
}

function blocked() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
    return true;
}

const CASES = {
    split, anonymous, names, regexp, wasm, native, addon, churn, large, deep, worker, blocked,
};

// Only a worker's room for compiled code can be limited.
const IN_WORKER = {
    worker: { workerData: "worker" },
    cramped: { workerData: "churn", resourceLimits: { codeRangeSizeMb: 4 } },
};

function run(name) {
    const work = CASES[name];
    const used = () => Number(fs.readFileSync("/proc/thread-self/schedstat", "latin1").split(" ")[0]);
    fs.writeFileSync("/proc/thread-self/comm", name);
    used(); // Its first call is slow.
    for (const end = used() + seconds * 1e9; used() < end;) {
        for (let i = 0; i < 10; i++) {
            if (work()) return;
        }
    }
    fs.writeFileSync("/proc/thread-self/comm", "node");
}

if (!isMainThread) {
    run(workerData);
} else {
    console.log("ready");
    for (const name of process.argv.slice(3)) {
        if (name in IN_WORKER) new Worker(__filename, { argv: [seconds], ...IN_WORKER[name] });
        else run(name);
    }
}
