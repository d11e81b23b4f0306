"""English function words. Published lists also drop topical ones, such as "interest"."""

_BY_KIND = (
    "a an the this that these those each every any some all both few more most other such no own",
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves",
    "he him his himself she her hers herself it its itself they them their theirs themselves",
    "who whom whose which what when where why how",
    "am is are was were be been being have has had having do does did doing",
    "can could may might must shall should will would",
    "about above after against among at before below between by down during for from in into",
    "of off on onto out over through to under until up upon with within without",
    "and as because but if nor or since so than then though whether while",
    "again also here just not now once only same there too very",
    # what an apostrophe leaves behind
    "s t d m ll re ve aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren wouldn",
)
ENGLISH = tuple(" ".join(_BY_KIND).split())
