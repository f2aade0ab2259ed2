import BelfryClient

/// A row of the class `Post`.
struct Post: Model {
    var text: String
    var author: Pointer<User>
    var picture: File?
}

/// A row of the class `Follow`. One user sees the posts of another.
struct Follow: Model {
    var follower: Pointer<User>
    var followed: Pointer<User>
}
