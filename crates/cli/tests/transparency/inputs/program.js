// Runs the steps that its arguments name, in order.
const { Worker } = require('worker_threads');

function mix(seed) {
  for (let n = 0; n < 1000; n++) seed = (seed * 31 + n) | 0;
  return seed;
}

const ended = (status) => console.log('child ended with', status);
const stay = () => setTimeout(() => console.log('outlived the signal'), 20000);

const steps = {
  work() {
    // It runs for a fixed time, so that the JIT's thread gets to finish on a busy machine.
    for (const start = Date.now(); Date.now() - start < 200; ) mix(1);
    console.log('worked');
  },
  deoptimise() {
    const first = (values) => values[0] + 1;
    for (const start = Date.now(); Date.now() - start < 200; ) first([1]);
    console.log('deoptimised', first(['text']));
  },
  // It stops at a million, which is more than most systems allow.
  useUpDescriptors() {
    console.log('opening');
    try {
      for (let count = 0; count < 1 << 20; count++) require('fs').openSync('/dev/null', 'r');
    } catch {}
  },
  exit: () => process.exit(3),
  throw() {
    throw new Error('thrown');
  },
  options: () => console.log(process.execArgv, process.env.NODE_OPTIONS),
  listeners() {
    for (const name of ['SIGINT', 'SIGTERM', 'exit']) console.log(name, process.listenerCount(name));
  },
  worker: () => new Worker(__filename, { argv: ['work'] }),
  workerWithArguments() {
    new Worker(__filename, { argv: ['options'], execArgv: [...process.execArgv, '--no-warnings'] });
  },
  workerWithNoVariables: () => new Worker(__filename, { argv: ['options', 'deoptimise'], env: {} }),
  workerWithVariable() {
    const NODE_OPTIONS = [process.env.NODE_OPTIONS, '--enable-source-maps'].join(' ');
    new Worker(__filename, { argv: ['options'], env: { ...process.env, NODE_OPTIONS } });
  },
  fork: () => require('child_process').fork(__filename, ['work', 'exit']).on('exit', ended),
  cluster() {
    const cluster = require('cluster');
    cluster.setupPrimary({ args: ['work', 'exit'] });
    cluster.fork().on('exit', ended);
  },
  trace: () => require('trace_events').createTracing({ categories: ['v8'] }).enable(),
  terminate() {
    stay();
    process.kill(process.pid, 'SIGTERM');
  },
  interrupt() {
    console.log('interrupting');
    process.kill(process.pid, 'SIGINT');
  },
  // A handler in JavaScript cannot run meanwhile, so only the default action ends this early.
  spin() {
    for (const start = Date.now(); Date.now() - start < 20000; );
    console.log('outlived the signal');
  },
  handle() {
    let count = 0;
    process.on('SIGTERM', () => {
      console.log('handled', ++count);
      setTimeout(() => process.exit(5), 100);
    });
  },
  // Libraries that clean up at exit do this, and leave the signal to any listener but their own.
  raiseAgain() {
    process.on('SIGTERM', function listener() {
      if (process.listenerCount('SIGTERM') > 1) return;
      console.log('last listener');
      process.off('SIGTERM', listener);
      process.kill(process.pid, 'SIGTERM');
    });
  },
};

for (const name of process.argv.slice(2)) steps[name]();
