import ParseCore
import Storage

/// Adds goal events to the results of the measurements in whose windows they fall. It works inside its caller's transaction.
///
/// An event and a window can be stored in either order. A new event counts for the windows that are no longer new, and a new
/// window counts the events that are there already. Both happen under one lock, so each pair is counted exactly once.
struct GoalCounter {
    /// Each row has the windows of up to 64 devices.
    private static let rowsPerWrite = 128

    private let tables: PushTables

    init(_ tables: PushTables) throws {
        self.tables = tables
        try tables.goalResults.lock()
    }

    /// Stores and counts the events. One that has been stored before changes nothing.
    func count(_ events: [GoalEvent]) throws {
        let newEvents = try tables.goalEvents.insert(events)
        let windows = WindowIndex(try tables.goalWindows.find(near: newEvents), for: newEvents)
        try credit(newEvents.map { ($0, windows.groups(counting: $0)) })
    }

    /// Counts the stored events of some new windows, and returns whether more may be left.
    func countNewWindows() throws -> Bool {
        let rows = try tables.goalWindows.findNew(limit: Self.rowsPerWrite)
        guard !rows.isEmpty else { return false }
        let events = Array(try tables.goalEvents.find(near: rows))
        let newWindows = WindowIndex(rows, for: events)
        // A device's windows in an automation can overlap, and an event counts only for the first.
        let earlierWindows = WindowIndex(try tables.goalWindows.find(near: events), for: events)
        try credit(
            events.map { event in
                let counted = earlierWindows.groups(counting: event)
                return (event, newWindows.groups(counting: event).filter { counted[$0.key] == nil })
            })
        try tables.goalWindows.markCounted(rows)
        return rows.count == Self.rowsPerWrite
    }

    /// - Parameter credits: Each event with its device's group, by the key of each measurement that it counts for.
    private func credit(_ credits: [(event: GoalEvent, groups: [Int64: GoalGroup])]) throws {
        let named = Set(credits.flatMap(\.groups.keys))
        // Windows outlive a measurement that has been removed.
        let existing = Set(try tables.goalMeasurements.find(keys: Array(named)).map(\.key))
        var changes = GoalResultStore.Results()
        var converters: [MeasuredDevice: GoalGroup] = [:]
        for (event, groups) in credits {
            for (measurement, group) in groups where existing.contains(measurement) {
                changes[measurement, default: [:]][group, default: GoalResult()].sum += event.amount
                converters[MeasuredDevice(installation: event.installation, measurement: measurement)] = group
            }
        }
        let firstTimers = try tables.goalConversions.insert(Set(converters.keys))
        for (device, group) in converters where firstTimers.contains(device) {
            changes[device.measurement]?[group]?.converted += 1
        }
        try tables.goalResults.add(changes)
    }
}

/// The windows of the devices that have sent some events, by device.
private struct WindowIndex {
    private struct Entry {
        let goal: Int64
        let measurement: Int64
        let group: GoalGroup
        let start: Timestamp
        let length: Duration
    }

    private var entries: [Int64: [Entry]]

    init(_ rows: [GoalWindowRow], for events: [GoalEvent]) {
        entries = Dictionary(events.map { ($0.installation, []) }) { first, _ in first }
        for row in rows {
            for window in row.windows {
                entries[window.installation]?.append(
                    Entry(
                        goal: row.goal, measurement: row.measurement, group: window.group, start: window.start,
                        length: row.length))
            }
        }
    }

    /// The device's group, by the key of each measurement in which one of its windows holds the event.
    func groups(counting event: GoalEvent) -> [Int64: GoalGroup] {
        var groups: [Int64: GoalGroup] = [:]
        for entry in entries[event.installation] ?? []
        where entry.goal == event.goal && entry.start <= event.at && event.at - entry.start <= entry.length {
            groups[entry.measurement] = entry.group
        }
        return groups
    }
}
