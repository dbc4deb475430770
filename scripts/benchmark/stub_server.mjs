// Stands for DynamoDB across a network: speaks TLS, and answers every request after 10 ms.
//   node stub_server.mjs KEY CERTIFICATE      prints its port
// It keeps rekey's settings and nothing else, so every ID is new. It is built on bare TLS sockets
// to leave the CPUs to the client.
import { readFileSync } from "node:fs";
import { createServer } from "node:tls";
import { onRequest } from "./stub_requests.mjs";

const DELAY_MS = 10;
const settings = new Map();
const Table = {
  TableStatus: "ACTIVE",
  KeySchema: [{ AttributeName: "old_id", KeyType: "HASH" }],
  AttributeDefinitions: [{ AttributeName: "old_id", AttributeType: "S" }],
};

function answer(operation, body) {
  if (operation === "PutItem" && body.includes("rekey#")) {
    const { Item } = JSON.parse(body);
    settings.set(Item.old_id.S, Item);
  }
  if (operation === "GetItem") return { Item: settings.get(JSON.parse(body).Key.old_id.S) };
  return { DescribeTable: { Table }, BatchGetItem: { Responses: {} }, Scan: { Items: [] } }[operation] ?? {};
}

// Timers are only good to a millisecond, a tenth of the delay, so the clock is polled instead.
const waiting = [];
function sendDue() {
  while (waiting[0]?.due <= performance.now()) {
    const { socket, text } = waiting.shift();
    socket.write(text);
  }
  if (waiting.length) setImmediate(sendDue);
}

function sendLater(socket, text) {
  if (waiting.push({ due: performance.now() + DELAY_MS, socket, text }) === 1) setImmediate(sendDue);
}

function serve(socket) {
  onRequest(socket, (operation, request) => {
    const body = JSON.stringify(answer(operation, request));
    sendLater(socket, `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body}`);
  });
}

const [key, cert] = process.argv.slice(2).map((path) => readFileSync(path));
const server = createServer({ key, cert }, serve);
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
