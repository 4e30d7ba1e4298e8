"""Writes and reads test files with each format's own package.

Usage: python references.py JOB PATH
"""

import json
import random
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

SECOND = 10**9
SEPARATOR = "=" * 80
STATUS = f"""
uint8 OK=0  # a constant takes no room
std_msgs/Header header
int8 level 5
Wheel[] wheels
float32[3] gains
string<=8[<=4] tags
uint8[] image
int64 after
{SEPARATOR}
MSG: demo/Wheel
bool locked
float64 speed
{SEPARATOR}
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
"""


def write_mcap(folder):
    from mcap.writer import CompressionType, Writer
    from mcap_ros2.writer import Writer as Ros2Writer

    for compression in CompressionType:
        with open(folder / f"json-{compression.name}.mcap", "wb") as file:
            writer = Writer(file, chunk_size=4096, compression=compression)
            writer.start()
            state = writer.register_channel("/car/state", "json", 0)
            camera = writer.register_channel("/camera", "protobuf", 0)
            writer.add_message(camera, 0, b"\x08\x01", 0)
            for row in range(3000):
                message = {"pose": {"x": row / 2}, "gear": ["low", "high"][row % 2]}
                writer.add_message(state, (row + 1) * SECOND, json.dumps(message).encode(), 0)
            late = writer.register_channel("late", "json", 0)
            writer.add_message(late, 3001 * SECOND, b'{"on": true}', 0)
            writer.finish()

    with open(folder / "ros2.mcap", "wb") as file:
        writer = Ros2Writer(file)
        schema = writer.register_msgdef("demo/msg/Status", STATUS)
        wheels = [{"locked": False, "speed": 1.5}, {"locked": True, "speed": 2.5}]
        for count in (1, 2):
            message = {
                "header": {"stamp": {"sec": 7, "nanosec": 1}, "frame_id": "base"},
                "level": -3,
                "wheels": wheels[:count],
                "gains": [1.0, 0.5, 0.25],
                "tags": ["a", "bc"],
                "image": bytes(1001),
                "after": -9_000_000_000,
            }
            writer.write_message("/robot/status", schema, message, count * SECOND)
        writer.finish()


def write_parquet(folder):
    import pyarrow as pa
    import pyarrow.parquet as pq

    millis = [1_700_000_000_000 + 500 * row for row in range(3)]
    table = pa.table(
        {
            "speed": pa.array([1.5, None, 3], pa.float32()),
            "recorded": pa.array(millis, pa.timestamp("ms")),
            "count": pa.array([4_000_000_000, 2, 3], pa.uint32()),
            "on": [True, False, True],
            "gear": pa.array(["low", "high", "low"]).dictionary_encode(),
            "pose": [{"x": 1}, None, {"x": 3}],
            "price": [Decimal("-1.25"), Decimal("2.50"), Decimal(0)],
            "samples": [[1], [], [2, 3]],
        }
    )
    for compression in ("none", "snappy", "gzip", "lz4", "zstd"):
        path = folder / f"{compression}.parquet"
        pq.write_table(table, path, compression=compression, row_group_size=2)


def print_parquet(path):
    import pyarrow.parquet as pq

    for column in pq.read_table(path).columns:
        print(column.to_pylist())


def random_dbc(dice):
    """Messages of side-by-side signals, and one with floats and nested multiplexers."""
    lines = ['VERSION ""', "BS_:", "BU_: X"]
    for number in range(1, 31):
        size, is_big = dice.choice([8, 8, 64]), number % 2
        lines.append(f"BO_ {number | (number % 3 == 0) << 31} M{number}: {size} X")
        bit = dice.randrange(8)
        while (width := dice.randint(1, 40)) + bit <= size * 8:
            layout = f"{bit ^ 7}|{width}@0" if is_big else f"{bit}|{width}@1"
            scale = dice.choice(["1,0", "0.1,-40", "-2,7", "0.00390625,0", "3.3E-005,0.5"])
            lines.append(f' SG_ s{bit} : {layout}{dice.choice("+-")} ({scale}) [0|0] "" X')
            bit += width
    nested = ["outer M : 0|1@1+", "inner m1M : 1|2@1+", "low m0 : 8|8@1+", "high m1 : 8|8@1-"]
    lines.append("BO_ 100 Nested: 8 X")
    lines += [f' SG_ {signal} (1,0) [0|0] "" X' for signal in [*nested, "real : 32|32@1-"]]
    lines += [
        "SIG_VALTYPE_ 100 real : 1;",
        "SG_MUL_VAL_ 100 inner outer 1-1;",
        "SG_MUL_VAL_ 100 low outer 0-0;",
        "SG_MUL_VAL_ 100 high inner 0-0, 2-3;",
    ]
    return "\n".join(lines) + "\n"


def write_can(folder):
    import can
    import cantools

    dice = random.Random(1)
    (folder / "bus.dbc").write_text(random_dbc(dice))
    messages = cantools.database.load_file(folder / "bus.dbc").messages
    samples = defaultdict(list)
    with can.Logger(folder / "bus.log") as candump, can.Logger(folder / "bus.asc") as asc:
        for row, message in enumerate(messages * 20):
            data = dice.randbytes(message.length)
            try:
                values = message.decode(data)
            except cantools.database.DecodeError:
                continue  # cantools refuses a multiplexer value that selects nothing
            frame = can.Message(
                timestamp=1.7e9 + row,
                arbitration_id=message.frame_id,
                is_extended_id=message.is_extended_frame,
                is_fd=message.length > 8,
                data=data,
            )
            candump(frame)
            asc(frame)
            for name, value in values.items():
                samples[f"{message.name}.{name}"].append(value)
    for name, values in samples.items():
        print(name, *values)


def print_ulog(path):
    import numpy as np
    from pyulog import ULog

    for topic in ULog(str(path)).data_list:
        prefix = f"{topic.name}[{topic.multi_id}]" if topic.multi_id else topic.name
        for field in topic.field_data:
            if "_padding" not in field.field_name and field.type_str != "char":
                stored = topic.data[field.field_name]
                values = (stored != 0 if field.type_str == "bool" else stored).astype(float)
                numbers = values[~np.isnan(values)]
                extremes = (numbers.min(), numbers.max()) if len(numbers) else (0, 0)
                nans = len(values) - len(numbers)
                print(f"{prefix}.{field.field_name}", len(values), nans, *extremes)


if __name__ == "__main__":
    jobs = [write_mcap, write_parquet, print_parquet, write_can, print_ulog]
    {job.__name__.replace("_", "-"): job for job in jobs}[sys.argv[1]](Path(sys.argv[2]))
