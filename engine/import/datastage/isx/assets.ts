// Jobs, parameter sets and routines, as the records that a .dsx has for them.
import { type Block, blockOf, MARKS, newSection, type Section } from '../block.ts';
import { childOf, childrenOf, type Element, flagOf, textOf } from './element.ts';
import { metaBagOf, stageRecords, subroutinesOf } from './stages.ts';

/** No archive is older, and none says which release it is from. */
const RELEASE = 8.5;

/** By the extended type, or else the type. */
const PARAMETER_TYPES = new Map(
  Object.entries({
    ...{ string: 0, encrypted: 1, int64: 2, float: 3, double: 3 },
    ...{ pathname: 4, stringlist: 5, date: 6, time: 7, parameterset: 13 },
  }),
);

function parametersOf(owner: Element): Block[] {
  return childrenOf(owner, 'has_ParameterDef').map((own) =>
    blockOf({
      Name: textOf(own, 'name'),
      Prompt: textOf(own, 'displayCaption'),
      Default: textOf(own, 'defaultValue'),
      HelpTxt: textOf(own, 'longDescription'),
      ParamType: String(
        ['extendedType', 'typeCode']
          .map((attribute) => PARAMETER_TYPES.get(own.attributes[attribute]?.toLowerCase() ?? ''))
          .find((type) => type !== undefined) ?? 0,
      ),
    }),
  );
}

const described = (asset: Element): Block['values'] => ({
  Identifier: textOf(asset, 'name'),
  Name: textOf(asset, 'name'),
  Description: textOf(asset, 'shortDescription'),
  FullDescription: textOf(asset, 'longDescription'),
});

function job(asset: Element): Section {
  const root = blockOf(
    {
      ...described(asset),
      ...subroutinesOf(asset),
      Identifier: 'ROOT',
      JobType: asset.attributes.dSJobType,
      RuntimeColumnPropagation: flagOf(asset.attributes.runtimeColumnPropagation),
      ControlAfterSubr: flagOf(asset.attributes.controlAfterSubr),
      CenturyBreakYear: textOf(asset, 'centuryBreakYear'),
      NLSMapName: textOf(asset, 'nLSMapName'),
      NLSLocale: textOf(asset, 'nLSLocale'),
      JobSeqCodeGenOpts: textOf(asset, 'jobSeqCodeGenOpts'),
      JobControlCode: textOf(asset, 'jobControlCode'),
    },
    { Parameters: parametersOf(asset), MetaBag: metaBagOf(asset) },
  );
  const annotations = childrenOf(childOf(asset, 'has_DSDesignView'), 'has_DSCanvasAnnotation').map((note) =>
    blockOf({ OLEType: 'CAnnotation', AnnotationText: textOf(note, 'annotationText') }),
  );
  const { values } = blockOf({ Identifier: textOf(asset, 'name') });
  return { ...newSection('DSJOB', RELEASE), values, records: [root, ...annotations, ...stageRecords(asset)] };
}

function parameterSet(asset: Element): Section {
  const ParamValues = textOf(asset, 'paramValues')
    ?.replaceAll('\uFFFD', MARKS.V)
    .replaceAll('\uFFFC', MARKS.S);
  const record = blockOf({ ...described(asset), ParamValues }, { Parameters: parametersOf(asset) });
  return { ...newSection('DSPARAMETERSETS', RELEASE), records: [record] };
}

function routine(asset: Element): Section {
  const record = blockOf(
    { ...described(asset), Source: textOf(asset, 'sourceCode'), RoutineType: asset.attributes.routineType },
    { Arguments: parametersOf(asset) },
  );
  return { ...newSection('DSROUTINES', RELEASE), records: [record] };
}

/** By the tag of a member's root. */
export const ASSETS = new Map([
  ['DSJobDefSDO', job],
  ['DSParameterSetSDO', parameterSet],
  ['DSRoutineSDO', routine],
]);
