// Burns a second of CPU time in hotLoop.
function hotLoop(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

let total = 0;
while (process.cpuUsage().user < 1e6) total += hotLoop(3e6);
console.log(total);
