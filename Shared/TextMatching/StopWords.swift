/// The words that are too common to search for. Only English has a list.
enum StopWords {
    /// Its last line is what an apostrophe leaves, as in "Bo's" and "we'll".
    private static let english = Set(
        """
        a an the this that these those some any each both such all other own same
        i me my myself we our ours ourselves you your yours yourself yourselves he him his himself she her hers herself
        it its itself they them their theirs themselves who whom whose which what when where why how here there
        am is are was were be been being have has had having do does did doing would should could
        and or but nor so if because as while than then not no only too very also
        of in on at to from by for with about into onto through during until between
        s t ll re ve
        """.split(whereSeparator: \.isWhitespace).map(String.init))

    static func of(language: String) -> Set<String> { ["english", "en", "eng"].contains(language) ? english : [] }
}
