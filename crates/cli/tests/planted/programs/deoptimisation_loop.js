// Prices batches of orders, each with a discount of its own.
//
// planted: each batch's discount becomes a method of all orders, so V8 throws `total` away every time.
// healthy: the discounts are kept in a Map.
"use strict";
const { Worker } = require("node:worker_threads");

const isPlanted = process.argv[2] === "planted";
const idle = new Worker("require('node:worker_threads').parentPort.once('message', () => {})", { eval: true });

class Order {
  constructor(id) {
    this.count = id % 7;
    this.cents = id % 1000;
  }
  price() {
    return this.count * this.cents;
  }
}

function total(orders) {
  let [sum, most, large] = [0, 0, 0];
  for (const order of orders) {
    const price = order.price();
    sum = (sum + price) % 1000003;
    most = Math.max(most, price);
    large += price > 3000 ? 1 : 0;
  }
  return sum + most + large;
}

const orders = Array.from({ length: 50 }, (_, id) => new Order(id));
const discounts = new Map();
let [batch, result] = [0, 0];

function priceBatch() {
  const name = `discount${batch}`;
  const discount = () => batch % 10;
  if (isPlanted) Order.prototype[name] = discount;
  else discounts.set(name, discount);
  result -= isPlanted ? orders[0][name]() : discounts.get(name)();
  // Each turn of the event loop calls `total` from outside, so that it is inlined into nothing.
  const totals = Array(20000).fill(orders).map(total);
  result += totals[0];
  if (++batch < 60) return setImmediate(priceBatch);
  console.log(result);
  idle.postMessage("end");
}
priceBatch();
