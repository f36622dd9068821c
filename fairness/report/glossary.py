"""The words that the report and the manual use. The manual's glossary is written from this."""

IN_THE_REPORT = {
    "Attribute": "A way to divide people, such as age or country. Its values are the groups.",
    "Baseline": "The model that a new one is compared with. In the table of measurements, the "
    "column `baseline` is something else: what chance alone gives.",
    "Beyond chance": "Said of a comparison without a limit, where a difference surely exists. It "
    "does not say that the difference is large or harmful.",
    "Breach": "All of the likely range is past the limit, and that still stands after allowing "
    "for the number of comparisons in the run.",
    "Cell": "A small piece of the map, in which all visits count as one place. Cells at 2 digits "
    "are about 1 km from north to south, and each further digit divides that by ten.",
    "Chance": "What a system that ignores groups would measure on the same people. It is above "
    "zero, because a log is only a sample, and the more so for small groups.",
    "Class": "A kind of venue, such as museum or bar.",
    "Comparison": "One metric, for one system and one group, that can be held against a limit.",
    "Concealed": "Measured and judged, but shown without numbers, since those would give away "
    "what happened to a few people.",
    "Could be chance": "Said of a comparison without a limit, where the data shows no clear "
    "difference. It does not show that there is none.",
    "Divergence": "How far what was recommended is from a target; the Kullback–Leibler (KL) "
    "divergence. 0 is a match. Showing a tenth of the places twice as often gives about 0.04, and "
    "never showing that tenth about 0.6.",
    "Eligible audience": "The people whom a campaign could have reached, served or not.",
    "EMD": "The earth mover's distance between two groups' visits, from 0 for the same visits to "
    "1 for none in common. A policy with the bound k cannot open a gap wider than k times this.",
    "Fence": "The ground that a campaign is aimed at.",
    "Finding": "A comparison that is a breach, is undecided, or is beyond chance. The report "
    "tells findings that have one cause as one story.",
    "Gap": "A group's value less that of the other people who have a group.",
    "Group": "The people who share one value of an attribute, such as those over 60.",
    "History": "Where people have been: check-ins, photos with a place, and walks from traces.",
    "Hit rate": "Of the people with an outcome, the share whose list held one of theirs.",
    "Impact ratio": "A group's rate over that of the highest group. 1 is even, and its limit is "
    "a floor, such as 0.8.",
    "k": "How differently an ad policy may treat two people: their chances of the ad differ by "
    "at most k times the difference in their visits. 0 treats all alike, and ∞ sets no bound.",
    "Likely range": "The 95% interval for the true value, in the population that the rows come "
    "from. It does not cover errors in the data, or people who are missing from it.",
    "Limit": "How much disparity you allow. It applies to the true value, and so to the likely "
    "range, and not to the measured number.",
    "Market": "The ground that a fence could reasonably have covered, and is held against.",
    "NDCG": "How near a list is to the best one, which has the person's outcomes at the top. It "
    "runs from 0 to 1.",
    "Outcome": "A place that a person went to after they were shown a list.",
    "Points": "The difference between two percentages. From 40% to 37% is 3 points.",
    "Policy": "A rule that placefair computes, which gives each person a chance of a targeted ad.",
    "Price of fairness": "The share of the extra revenue from targeting that a policy gives up.",
    "Re-ranking": "A repair that reorders each list's candidates, and needs no new model. Its "
    "strength runs from 0, for no change, to 1.",
    "Simulation": "A built-in recommender or a computed policy. Nobody was shown it.",
    "Strata": "Sets of people who are alike, such as those of one home district. Comparing groups "
    "inside each stratum takes that likeness out of a gap.",
    "System": "What is audited: a recommender, a campaign, an offer or a policy.",
    "Target": "The shares that recommendations are compared with: everyone's, a group's own "
    "visits, or a table of yours.",
    "Too few people": "A group that is too small to judge gets no number. That is not a pass.",
    "Undecided": "The data shows neither a breach nor a pass. The measurements call it "
    "`inconclusive`. It is not a pass.",
    "Within limit": "All of the likely range is inside the limit. The measurements call it `pass`.",
}
IN_THE_MANUAL = {
    "Criterion": "A probe and the target that it should match. Each criterion is a metric.",
    "Inconclusive": "See Undecided.",
    "Interval": "See Likely range.",
    "Labelled users": "The users who have a group of the attribute in question.",
    "Location": "What counts as one place in an audit: a venue, a cell, or one of your areas.",
    "Night": "The date that a run audits. Each night has one run that stands for it.",
    "Pass": "See Within limit.",
    "Probe": "The shares of what was really recommended, which are held against the target.",
    "Run": "One audit, with its measurements and its report.",
    "Window": "The last days of logs that a night looks at, set by `window_days`.",
}
