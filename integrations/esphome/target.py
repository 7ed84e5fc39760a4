"""The name that begins each id, for both the flow and the links. Only the links import ESPHome's library."""

TARGET = "esphome"
