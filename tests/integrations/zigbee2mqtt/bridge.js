// Zigbee2MQTT's own controller, with a pipe in the place of its radio.
// A frame for a device leaves as a line of JSON on standard output. Answers and reports come in on standard input.
const { EventEmitter } = require("node:events");
const readline = require("node:readline");
const { Zcl } = require("zigbee-herdsman");
const { Adapter } = require("zigbee-herdsman/dist/adapter");
const { Controller } = require("zigbee2mqtt/dist/controller");

const tell = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);
const attribute = (cluster, key) => Zcl.Utils.getClusterAttribute(Zcl.Utils.getCluster(cluster), key);

class Radio extends EventEmitter {
  waiting = new Map();
  count = 0;

  start = async () => "resumed";
  stop = async () => {};
  permitJoin = async () => {};
  supportsBackup = async () => false;
  sendZdo = async () => [0, undefined];
  getCoordinatorIEEE = async () => "0x0000000000000001";
  getCoordinatorVersion = async () => ({ type: "pipe", meta: {} });
  getNetworkParameters = async () => ({ panID: 1, extendedPanID: "0x0000000000000001", channel: 11, nwkUpdateID: 0 });

  async sendZclFrameToEndpoint(_ieee, address, _endpoint, frame) {
    const cluster = frame.cluster.name;
    const command = frame.command.name;
    const nameOf = (record) => attribute(frame.cluster.ID, record.attrId)?.name ?? String(record.attrId);
    const byName = Array.isArray(frame.payload);
    const payload = byName ? Object.fromEntries(frame.payload.map((r) => [nameOf(r), r.attrData ?? null])) : frame.payload;
    const id = ++this.count;
    tell({ id, address, cluster, command, payload });
    const values = await new Promise((resolve) => this.waiting.set(id, resolve));
    const number = frame.header.transactionSequenceNumber;
    if (command === "read") {
      const records = frame.payload.map((record) =>
        nameOf(record) in values
          ? this.record(cluster, nameOf(record), values[nameOf(record)])
          : { attrId: record.attrId, status: Zcl.Status.UNSUPPORTED_ATTRIBUTE },
      );
      return this.receive(address, frame.cluster.ID, "readRsp", records, number);
    }
    if (byName) return this.receive(address, frame.cluster.ID, `${command}Rsp`, [{ status: 0 }], number);
    return this.receive(address, frame.cluster.ID, "defaultRsp", { cmdId: frame.command.ID, statusCode: 0 }, number);
  }

  record(cluster, name, value) {
    const { ID, type } = attribute(cluster, name);
    return { attrId: ID, status: 0, dataType: type, attrData: value };
  }

  receive(address, cluster, command, payload, number, type = Zcl.FrameType.GLOBAL) {
    const direction = type === Zcl.FrameType.GLOBAL ? Zcl.Direction.SERVER_TO_CLIENT : Zcl.Direction.CLIENT_TO_SERVER;
    const frame = Zcl.Frame.create(type, direction, true, undefined, number, command, cluster, payload, {});
    const received = { clusterID: frame.cluster.ID, address, header: frame.header, data: frame.toBuffer() };
    Object.assign(received, { endpoint: 1, destinationEndpoint: 1, linkquality: 120, groupID: 0, wasBroadcast: false });
    this.emit("zclPayload", received);
    return received;
  }

  hear({ id, address, cluster, command, values }) {
    if (id) {
      this.waiting.get(id)(values);
      this.waiting.delete(id);
    } else if (command) {
      this.receive(address, cluster, command, values, ++this.count % 256, Zcl.FrameType.SPECIFIC);
    } else {
      const records = Object.entries(values).map(([name, value]) => this.record(cluster, name, value));
      this.receive(address, cluster, "report", records, ++this.count % 256);
    }
  }
}

const radio = new Radio();
Adapter.create = async () => radio;
const controller = new Controller(async () => {}, async (code) => process.exit(code));
readline
  .createInterface({ input: process.stdin })
  .on("line", (line) => radio.hear(JSON.parse(line)))
  .on("close", () => process.exit(1));
process.on("SIGTERM", () => controller.stop(false));
controller.start().then(() => tell({ started: true }));
