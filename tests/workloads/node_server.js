// HTTP servers in two worker threads, and a client of both, for argv[2] seconds of CPU time.
"use strict";
const http = require("http");
const { Worker, isMainThread, parentPort } = require("worker_threads");

function render(url) {
    const rows = Array.from({ length: 200 }, (_, id) => ({ id, url, tag: url.replace(/\d+/g, id) }));
    return JSON.stringify(rows.sort((a, b) => a.tag.localeCompare(b.tag)));
}

function isDone() {
    const { user, system } = process.cpuUsage();
    return user + system > process.argv[2] * 1e6;
}

async function load(port) {
    const agent = new http.Agent({ keepAlive: true });
    for (let i = 0; !isDone(); i++) {
        await new Promise((resolve) => http.get({ host: "127.0.0.1", port, agent, path: `/item/${i}` },
            (response) => response.resume().on("end", resolve)));
    }
    process.exit();
}

if (isMainThread) {
    for (let i = 0; i < 2; i++) new Worker(__filename).on("message", load);
} else {
    const server = http.createServer((request, response) => response.end(render(request.url)));
    server.listen(0, "127.0.0.1", () => parentPort.postMessage(server.address().port));
}
