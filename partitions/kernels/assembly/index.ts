export { compareBytes, copyBytes, equalBytes, countByte, findByte } from './bytes';
export { hashBytes, hashKeys, sumLineHashes } from './hash';
export { gatherColumn, gatherPlaces, placeRecords, flagsSeen, markUnchanged, maskDerived } from './columns';
export { scanRecords, shapeRecords } from './scan';
export { cutFields, spanFields } from './fields';
export { addName, findNamed } from './names';
export { emitRecords } from './emit';
export { changeDelimiter, changeQuotes } from './respell';
export { extractRuns, spliceRuns, mapLineStarts } from './recode';
export { encodeKeys, encodeNumbers, spanEvenly } from './keys';
export { packRows, unpackRows, listRows, rowKeys, rowPlaces, copyRows } from './rows';
export { findKeys, rehashKeys, sizeOfLongKeys } from './table';
export { sortRows, splitRange, sharedPrefix, compareRows, mergeRows } from './sort';
export { groupKeySize, markGroups, dropStrangers } from './window';
export { digestRecords, digestCells, addDigests, groupDigests, keepSlice, matchBucket } from './digest';
export { addToFilter, passFilter } from './bloom';
export { trimText, trimColumn } from './trim';
export { gradeDecimals, parseDecimals, formatDecimals } from './decimals';
export { gradeMoments, readMoment, readMoments, writeMoment, formatMoments } from './moments';
export { changeCase, countCharacters, hasLongerText } from './text';
export { groupWords, placeGroups, placeSubtotals, sumGroups } from './groups';
export { packText, unpackText, unpackSomeText, sizeOfText } from './arrow';
export { packValidity, unpackValidity, packPlaces, unpackPlaces } from './arrow';
export { packIntegers, packFloats, unpackIntegers, unpackFloats, gatherValues } from './numbers';
export { boundNumbers, boundText } from './bounds';
export { unpackCodes, codeNulls, decodeCells, emptyNulls, gatherNew } from './codes';
export { recallAnswers, keepAnswers, chooseByAnswers } from './codes';
export { seekKeys, mergeKeys } from './pages';
export { emitEscaped } from './escape';
export { cutMembers, countItems, cutItem } from './json';
export { cutRows } from './json-rows';
export { spanFixed, startsOf, spanPlaced, digestPlaced, unpadCells, translateCells } from './fixed';
export { readPacked, readZoned, readBinary } from './stored';
export { cutPackets } from './packets';
export { ownCells, takeExtremes, takeFirsts } from './keepers';
export { noteRows, pairRows } from './join';
export { openRuns, openPacked, skipRun, readRuns, openDeltas, readDeltas, endOfRuns, packBits } from './runs';
export {
  spanSized,
  spanListed,
  addPrefixes,
  joinStreams,
  startsInsideCharacter,
  sizeOfLongest,
} from './parquet';
export { countWord, spreadCells, readBigEndian, takeThousandths } from './parquet';
export { listPresent, writeSpans, writeBigEndian, findExtremes } from './parquet';
