internal import ParseCore

/// The roles that the user was last seen to hold, and those that were held before that.
struct KnownRoles {
    let held: [String]
    let lost: [String]
}

extension Tables {
    func knownRoles() throws -> KnownRoles {
        let stored = try state("roles:" + owner)
        let held = stored?["held"]?.array?.compactMap(\.string)
        return KnownRoles(held: held ?? [], lost: stored?["lost"]?.array?.compactMap(\.string) ?? [])
    }

    func setRoles(_ names: Set<String>) throws {
        let old = try knownRoles()
        let lost = Set(old.held + old.lost).subtracting(names)
        try setState(
            "roles:" + owner,
            to: ["held": .array(names.sorted().map(JSON.string)), "lost": .array(lost.sorted().map(JSON.string))])
    }
}
