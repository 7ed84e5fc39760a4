# A node with one of most things, for ESPHome's `host` platform. Its buttons stand in for the world around it.
esphome:
  name: shed
  friendly_name: Garden shed
  area: Garden
  devices:
    - id: pond
      name: Pond
  build_flags: [-O0]
host:
  mac_address: "06:35:69:ab:f6:79"
api:
  reboot_timeout: 0s
mdns:
  disabled: true

output:
  - {platform: template, id: red, type: float, write_action: {lambda: ""}}
  - {platform: template, id: green, type: float, write_action: {lambda: ""}}
  - {platform: template, id: blue, type: float, write_action: {lambda: ""}}
  - {platform: template, id: cold, type: float, write_action: {lambda: ""}}
  - {platform: template, id: warm, type: float, write_action: {lambda: ""}}
light:
  - platform: rgbww
    name: None
    red: red
    green: green
    blue: blue
    cold_white: cold
    warm_white: warm
    cold_white_color_temperature: 6500 K
    warm_white_color_temperature: 2700 K
    color_interlock: true
switch:
  - {platform: template, id: heater, name: Heater, optimistic: true, restore_mode: ALWAYS_OFF}
  - {platform: template, name: Stuck relay, lambda: "return false;", turn_on_action: {lambda: ""}}
  - {platform: template, name: Radio socket, optimistic: true, assumed_state: true}
  - {platform: template, name: Child lock, optimistic: true, entity_category: config}
  - {platform: template, name: Pump, optimistic: true, device_id: pond}
sensor:
  - platform: template
    id: air
    name: Temperature
    device_class: temperature
    unit_of_measurement: "°C"
    lambda: "return 18.3;"
    update_interval: 1s
  - {platform: template, name: Outside, device_class: temperature, unit_of_measurement: "°F", lambda: "return 50;", update_interval: 1s}
  - {platform: template, name: Humidity, device_class: humidity, unit_of_measurement: "%", lambda: "return NAN;", update_interval: 1s}
  - {platform: uptime, name: Uptime, update_interval: 1s}
binary_sensor:
  - {platform: template, name: Door, device_class: door, lambda: "return true;"}
text_sensor:
  - {platform: template, name: Note, lambda: 'return {"dry"};', update_interval: 1s}
text:
  - {platform: template, name: Guest login, mode: password, optimistic: true, initial_value: hunter2}
number:
  - {platform: template, name: Delay, optimistic: true, min_value: 0, max_value: 10, step: 0.5, entity_category: config}
select:
  - {platform: template, name: Season, optimistic: true, options: [Summer, Winter], entity_category: config}
event:
  - {platform: template, id: wall_button, name: Wall button, device_class: button, event_types: [single, double]}
button:
  - {platform: template, name: Press twice, on_press: {event.trigger: {id: wall_button, event_type: double}}}
fan:
  - {platform: template, name: Vent, speed_count: 3, preset_modes: [Breeze]}
cover:
  - {platform: time_based, name: Blind, assumed_state: false, open_duration: 1s, close_duration: 1s, open_action: {lambda: ""}, close_action: {lambda: ""}, stop_action: {lambda: ""}}
  - {platform: template, name: Awning, has_position: true, optimistic: true}
  - {platform: template, name: Gate, device_class: gate, optimistic: true}
valve:
  - {platform: template, name: Tap, device_class: water, optimistic: true}
lock:
  - {platform: template, name: Bolt, optimistic: true}
water_heater:
  - {platform: template, name: Boiler, optimistic: true, current_temperature: "return 40;", supported_modes: ["OFF", ECO]}
climate:
  - platform: bang_bang
    name: Frost guard
    sensor: air
    default_target_temperature_low: 4
    default_target_temperature_high: 6
    heat_action: {lambda: ""}
    idle_action: {lambda: ""}
  - platform: thermostat
    name: Thermostat
    sensor: air
    min_heating_off_time: 0s
    min_heating_run_time: 0s
    min_idle_time: 0s
    heat_action: {lambda: ""}
    idle_action: {lambda: ""}
    preset:
      - {name: eco, default_target_temperature_low: 12}
      - {name: Seedlings, default_target_temperature_low: 21}
