/// One device in one measurement.
package struct MeasuredDevice: Hashable, Comparable, Sendable {
    package let installation: Int64
    package let measurement: Int64

    package init(installation: Int64, measurement: Int64) {
        self.installation = installation
        self.measurement = measurement
    }

    package static func < (left: Self, right: Self) -> Bool {
        (left.installation, left.measurement) < (right.installation, right.measurement)
    }
}

/// Keeps the devices that have converted, so that each does so once.
package struct GoalConversionStore {
    let connection: any Connection

    /// Returns those of the devices that had not converted before.
    package func insert(_ devices: Set<MeasuredDevice>) throws -> Set<MeasuredDevice> {
        Set(
            try connection.insert(
                Self.batch(of: devices.sorted()), into: "goal_conversion", onConflict: "ON CONFLICT DO NOTHING",
                returning: "installation, measurement", Self.decode))
    }

    /// The keys of the measurements in which the installation has converted.
    package func measurements(of installation: Int64) throws -> Set<Int64> {
        Set(try connection.integers("SELECT measurement FROM goal_conversion WHERE installation = \(installation)"))
    }

    /// Deletes up to `limit` conversions of those measurements, and returns whether more may be left.
    func deleteSome(measurements keys: [Int64], limit: Int) throws -> Bool {
        let devices = try connection.rows(
            "SELECT installation, measurement FROM goal_conversion WHERE measurement IN \(list: keys) LIMIT \(limit)",
            Self.decode)
        try connection.delete(Self.batch(of: devices.sorted()), from: "goal_conversion")
        return devices.count == limit
    }

    private static func batch(of devices: [MeasuredDevice]) -> RowBatch {
        var batch = RowBatch(["installation": .integer, "measurement": .integer])
        for device in devices { batch.append(device.installation, device.measurement) }
        return batch
    }

    private static func decode(_ row: any Row) -> MeasuredDevice {
        MeasuredDevice(installation: row.int64("installation"), measurement: row.int64("measurement"))
    }
}
