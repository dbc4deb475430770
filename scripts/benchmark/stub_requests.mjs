// Calls `handle(operation, body, whole)` for each DynamoDB request on a socket. They come one at a time.
export function onRequest(socket, handle) {
  let received = "";
  socket.setNoDelay().setEncoding("latin1").on("error", () => socket.destroy());
  socket.on("data", (text) => {
    received += text;
    const start = received.indexOf("\r\n\r\n") + 4;
    if (start < 4 || received.length < start + Number(/content-length: (\d+)/i.exec(received)[1])) return;
    handle(/DynamoDB_20120810\.(\w+)/.exec(received)[1], received.slice(start), received);
    received = "";
  });
}
