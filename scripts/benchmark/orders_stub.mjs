// Stands for an orders table that answers at once and keeps nothing.
//   node orders_stub.mjs ORDERS      prints its port
// Every user exists and has no orders, yet a scan finds about ORDERS sound ones, of other users.
// The operation Tally gives, for each other since the last Tally, a count and the latest request.
import { createServer } from "node:net";
import { onRequest } from "./stub_requests.mjs";

const ORDERS_A_USER = 90;
const USERS_A_PAGE = 20;
const Table = {
  KeySchema: [
    { AttributeName: "pk", KeyType: "HASH" },
    { AttributeName: "sk", KeyType: "RANGE" },
  ],
  AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
};

const id = (number) => `${(Math.imul(number, 2654435761) >>> 0).toString(16).padStart(8, "0")}-0000-4000-8000-000000000000`;
const item = (pk, sk, more) => ({ pk: { S: pk }, sk: { S: sk }, ...more });

function scan({ Segment, TotalSegments, ExclusiveStartKey }) {
  const page = Number(ExclusiveStartKey?.page ?? Segment);
  const Items = [];
  if (page * USERS_A_PAGE * ORDERS_A_USER >= Number(process.argv[2])) return { Items };
  for (let user = page * USERS_A_PAGE; user < (page + 1) * USERS_A_PAGE; user++) {
    Items.push(item(id(user), "USERINFO", { orders_count: { N: String(ORDERS_A_USER) } }));
    for (let order = user * ORDERS_A_USER; order < (user + 1) * ORDERS_A_USER; order++) {
      Items.push(item(id(user), `ORDER#2001-01-01 00:00:00 +0000 UTC#${id(order)}`));
      Items.push(item(`ORDER#${id(order)}`, "OWNER", { user: { S: id(user) } }));
    }
  }
  return { Items, LastEvaluatedKey: { page: page + TotalSegments } };
}

function reply(document) {
  const body = JSON.stringify(document);
  return Buffer.from(`HTTP/1.1 200 OK\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

const DONE = reply({});
const REPLIES = { DescribeTable: reply({ Table }), Query: reply({ Items: [item("", "USERINFO")] }) };

let tally = {};

function serve(socket) {
  onRequest(socket, (operation, body, whole) => {
    if (operation === "Tally") {
      socket.write(reply(tally));
      tally = {};
      return;
    }
    const seen = (tally[operation] ??= { count: 0 });
    seen.count++;
    seen.latest = whole;
    socket.write(operation === "Scan" ? reply(scan(JSON.parse(body))) : REPLIES[operation] ?? DONE);
  });
}

const server = createServer(serve);
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
