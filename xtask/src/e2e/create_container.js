// Creates a container with one request, signed with the account's shared key.
const [endpoint, account, key, container] = process.argv.slice(1);
const url = new URL(`${endpoint}/${container}?restype=container`);
const headers = { "x-ms-date": new Date().toUTCString(), "x-ms-version": "2023-11-03" };
const signed = [
  "PUT",
  ...Array(11).fill(""), // The standard headers, none of which is sent.
  ...Object.entries(headers).map(([name, value]) => `${name}:${value}`),
  `/${account}${url.pathname}`,
  "restype:container",
].join("\n");
const hmac = require("node:crypto").createHmac("sha256", Buffer.from(key, "base64"));
headers.authorization = `SharedKey ${account}:${hmac.update(signed).digest("base64")}`;
fetch(url, { method: "PUT", headers }).then(async (reply) => {
  if (!reply.ok) throw new Error(await reply.text());
});
