// The embedded data, in the layout that report_page.py writes.

const STRUCTURE_FIELD_COUNT = 8;
const parsedElements = new Map();

function readJson(id) {
  if (!parsedElements.has(id)) parsedElements.set(id, JSON.parse(getElement(id)?.textContent ?? "null"));
  return parsedElements.get(id);
}

const report = readJson("index");
const formatSet = (setIndex) => report.sets[setIndex].join(" · ");

function parseStructures() {
  const { structures: values, texts } = report;
  const structures = [];
  for (let offset = 0; offset < values.length; offset += STRUCTURE_FIELD_COUNT) {
    const previous = structures.at(-1);
    structures.push({
      setIndex: values[offset],
      indexInSet: previous?.setIndex === values[offset] ? previous.indexInSet + 1 : 0,
      spellingIndex: values[offset + 1],
      isOpenBySpelling: values[offset + 2] === 1,
      volumeCc: values[offset + 3] < 0 ? null : values[offset + 3] / 1000,
      category: texts[values[offset + 4]],
      name: texts[values[offset + 5]],
      proposedName: texts[values[offset + 6]],
      organ: texts[values[offset + 7]],
    });
  }
  return structures;
}

function readDetails({ setIndex, indexInSet }) {
  const chunk = readJson(`sets-${Math.floor(setIndex / report.sets_per_chunk)}`);
  const [context, details] = chunk[setIndex % report.sets_per_chunk];
  const [key, outputName, reason, confidence, sliceCount, votes, front, axial, isUnoriented] = details[indexInSet];
  return {
    key,
    outputName: report.texts[outputName],
    reason: report.texts[reason],
    votes: votes.map(([organ, count]) => [report.texts[organ], count]),
    confidence,
    sliceCount,
    context,
    front,
    axial,
    isUnoriented,
  };
}

const structures = parseStructures();
const spellingsByIndex = new Map(report.spellings.map((spelling) => [spelling.index, { ...spelling, structures: [] }]));
const spellings = [...spellingsByIndex.values()];
for (const structure of structures) spellingsByIndex.get(structure.spellingIndex)?.structures.push(structure);
