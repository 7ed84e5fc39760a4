// Matter devices made with matter.js: `node devices.mjs lamp|bridge FOLDER`. It prints its pairing codes, and then
// answers each line of JSON on its input: [endpoint] gives that one's state, and [endpoint, changes] changes it first.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Endpoint, Environment, Logger, ServerNode } from "@matter/main";
import { TestCert_PAA_FFF1_Cert, TestCert_PAA_NoVID_Cert } from "@matter/main/protocol";

const [kind, folder] = process.argv.slice(2);
Logger.level = "error";
Logger.destinations.default.write = (text) => console.error(text);
Environment.default.vars.set("storage.path", `${folder}/${kind}`);

const load = async (path, name) => (await import(`@matter/main/${path}`))[name];
const camel = (name) => name.replace(/(?:^|-)(\w)/g, (_, letter) => letter.toUpperCase());
const device = (name) => load(`devices/${name}`, `${camel(name)}Device`);
const server = (name) => load(`behaviors/${name}`, `${camel(name)}Server`);

// The roots that vouch for these devices. The server would otherwise fetch its own.
for (const [name, der] of Object.entries({ TestCert_PAA_FFF1_Cert, TestCert_PAA_NoVID_Cert })) {
  writeFileSync(`${folder}/roots/${name}.der`, new Uint8Array(der));
}

const isLamp = kind === "lamp";
const node = await ServerNode.create({
  id: kind,
  network: { port: isLamp ? 5540 : 5541 },
  commissioning: { passcode: isLamp ? 20202021 : 34567890, discriminator: isLamp ? 3840 : 1234 },
  basicInformation: { vendorId: 0xfff1, productId: 0x8000, vendorName: "Test", productName: `Test ${kind}` },
});
const endpoints = {};

async function add(parent, id, type, state = {}) {
  return (endpoints[id] = await parent.add(new Endpoint(type, { id, ...state })));
}

async function bridged(id, type, state = {}) {
  const about = { bridgedDeviceBasicInformation: { nodeLabel: id, uniqueId: `u-${id}`, reachable: true } };
  return add(endpoints.all, id, type.with(await server("bridged-device-basic-information")), { ...about, ...state });
}

if (isLamp) {
  const colours = (await server("color-control")).with("HueSaturation", "Xy", "ColorTemperature");
  await add(node, "lamp", (await device("extended-color-light")).with(colours), {
    onOff: { startUpOnOff: 0 },
    levelControl: { currentLevel: 100 },
    colorControl: {
      colorMode: 2,
      enhancedColorMode: 2,
      colorTempPhysicalMinMireds: 153,
      colorTempPhysicalMaxMireds: 454,
      coupleColorTempToLevelMinMireds: 153,
      startUpColorTemperatureMireds: null,
    },
  });
} else {
  await add(node, "all", await load("endpoints/aggregator", "AggregatorEndpoint"));
  const plug = await device("on-off-plug-in-unit");
  await bridged("plug", plug);
  const OnOff = (await server("on-off")).with("Lighting");
  await bridged("stuck", plug.with(class extends OnOff { on() {} }));
  await bridged("spot", await device("dimmable-light"), { levelControl: { currentLevel: 127 } });

  const battery = (await server("power-source")).with("Battery");
  const powerSource = {
    status: 1, order: 0, description: "Cell", batChargeLevel: 0, batPercentRemaining: 150,
    batReplacementNeeded: false, batReplaceability: 0,
  };
  const composed = await load("endpoints/bridged-node", "BridgedNodeEndpoint");
  const station = await bridged("station", composed.with(battery), { powerSource });
  await add(station, "warmth", await device("temperature-sensor"), { temperatureMeasurement: { measuredValue: 1830 } });
  await add(station, "damp", await device("humidity-sensor"), { relativeHumidityMeasurement: { measuredValue: 5520 } });
  await add(station, "lux", await device("light-sensor"), { illuminanceMeasurement: { measuredValue: 20001 } });
  await bridged("window", await device("contact-sensor"), { booleanState: { stateValue: true } });
  await bridged("leak", await device("water-leak-detector"), { booleanState: { stateValue: false } });
  const infrared = (await server("occupancy-sensing")).with("PassiveInfrared");
  await bridged("motion", (await device("occupancy-sensor")).with(infrared));
  await bridged("alarm", (await device("smoke-co-alarm")).with((await server("smoke-co-alarm")).with("SmokeAlarm")));

  const key = (await server("switch")).with(
    "MomentarySwitch", "MomentarySwitchRelease", "MomentarySwitchLongPress", "MomentarySwitchMultiPress",
  );
  await bridged("remote", (await device("generic-switch")).with(key), {
    switch: { numberOfPositions: 2, multiPressMax: 2, longPressDelay: 600, multiPressDelay: 300 },
  });

  const lift = (await server("window-covering")).with("Lift", "PositionAwareLift");
  await bridged("blind", (await device("window-covering")).with(lift), {
    windowCovering: { currentPositionLiftPercent100ths: 0, targetPositionLiftPercent100ths: 0 },
  });
  await bridged("bolt", await device("door-lock"), {
    doorLock: { lockState: 2, lockType: 0, actuatorEnabled: true, operatingMode: 0 },
  });
  await bridged("radiator", (await device("thermostat")).with((await server("thermostat")).with("Heating")), {
    thermostat: { controlSequenceOfOperation: 2, systemMode: 0, occupiedHeatingSetpoint: 1600, localTemperature: 1750 },
  });

  // The library leaves these two for a maker to fill in.
  const fan = await bridged("vent", await device("fan"), {
    fanControl: { fanMode: 0, fanModeSequence: 0, percentSetting: 0, percentCurrent: 0 },
  });
  fan.events.fanControl.percentSetting$Changed.on((percent) => {
    setTimeout(() => fan.set({ fanControl: { fanMode: percent ? 3 : 0, percentCurrent: percent } }));
  });
  const Valve = await server("valve-configuration-and-control");
  const valve = class extends Valve {
    open() { this.state.currentState = 1; }
    close() { this.state.currentState = 0; }
  };
  await bridged("tap", (await device("water-valve")).with(valve), { valveConfigurationAndControl: { currentState: 0 } });
}

const dark = !endpoints.lamp?.state.onOff.onOff;
await node.start();
console.log(JSON.stringify({ ...node.state.commissioning.pairingCodes, dark }));
for await (const line of createInterface({ input: process.stdin })) {
  const [id, changes] = JSON.parse(line);
  if (changes === "add") await bridged(id, await device("on-off-light"));
  else if (changes === "delete") await endpoints[id].delete();
  else if (changes) await endpoints[id].set(changes);
  const state = changes === "delete" ? {} : endpoints[id].state;
  console.log(JSON.stringify(state, (_, value) => (typeof value === "bigint" ? Number(value) : value)));
}
process.exit();
