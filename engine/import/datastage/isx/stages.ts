// A job's stages and pins as records. An archive keeps a pin's name, settings and columns on its link.
import { type Block, blockOf, isGenerated } from '../block.ts';
import { columnOf, columnsOf } from './columns.ts';
import { childOf, childrenOf, type Element, textOf } from './element.ts';

const VARIABLE_LISTS = ['StageVars', 'LoopVars', 'LoopCondition'];

function metaEntriesOf(owner: Element | undefined): Block[] {
  const bag = childOf(owner, 'has_DSMetaBag') ?? childOf(owner, 'of_DSMetaBag');
  return childrenOf(bag, 'has_DSMetaData').map((entry) =>
    blockOf({
      Owner: textOf(entry, 'owner') ?? '',
      Name: textOf(entry, 'name'),
      Value: textOf(entry, 'value'),
    }),
  );
}

export const metaBagOf = (owner: Element): Block[] => metaEntriesOf(owner).filter((own) => !isGenerated(own));

/** Of a job, or of a stage. */
export function subroutinesOf(owner: Element): Block['values'] {
  const calls = childrenOf(owner, 'has_FunctionCall').map((call) => {
    const argument = textOf(childOf(call, 'has_ParameterVal'), 'valueExpression') ?? '';
    const key = call.attributes.callContext === 'After' ? 'AfterSubr' : 'BeforeSubr';
    return [key, `${textOf(call, 'functionName')}\\${argument}`];
  });
  return Object.fromEntries(calls);
}

/** The stages and pins of the Custom classes have a list of properties, and the others plain keys. */
function addSettings({ values, lists }: Block, settings: Element[]): void {
  for (const setting of settings) {
    const [Name = '', Value = ''] = [textOf(setting, 'parameterName'), textOf(setting, 'valueExpression')];
    const { paramType } = setting.attributes;
    if (paramType === 'Supplied') {
      const list = values.OLEType === 'CJSUserVarsActivity' ? 'Variables' : 'ParameterValues';
      (lists[list] ??= []).push(blockOf({ Name, Description: Value }));
    } else if (paramType === 'Jobinvocationid') values.InvocationId = Value;
    else if (values.OLEType!.startsWith('CCustom') && Name !== 'LinkMinimised')
      (lists.Properties ??= []).push(blockOf({ Name, Value }));
    else values[Name] ??= Value;
  }
}

function stageRecord(stage: Element): Block {
  const { internalID, stageTypeClassName, stageType, inputPins, outputPins } = stage.attributes;
  const record = blockOf(
    {
      ...{ Identifier: internalID, OLEType: `C${stageTypeClassName}`, StageType: stageType },
      ...{ InputPins: inputPins, OutputPins: outputPins },
      ...(stageTypeClassName?.startsWith('JS') ? {} : subroutinesOf(stage)),
      Name: textOf(stage, 'name'),
      Description: textOf(stage, 'longDescription') ?? textOf(stage, 'shortDescription'),
      NLSMapName: textOf(stage, 'nLSMapName'),
      Jobname: textOf(stage, 'jobname'),
      ContainerName: textOf(stage, 'containerName'),
      Routinename: textOf(childOf(stage, 'has_FunctionCall'), 'functionName'),
    },
    { MetaBag: metaBagOf(stage) },
  );
  addSettings(record, childrenOf(stage, 'has_ParameterVal'));
  for (const element of childrenOf(stage, 'contains_FlowVariable')) {
    const variable = columnOf(element);
    variable.values.Expression = variable.values.Derivation;
    variable.values.InitialValue = textOf(element, 'defaultValue');
    const { group = '0' } = element.attributes;
    (record.lists[VARIABLE_LISTS[Number(group)] ?? `group ${group}`] ??= []).push(variable);
  }
  return record;
}

function pinRecord(pin: Element, link: Element | undefined, usage: 'In' | 'Out'): Block {
  const { internalID, pinType, partner, linkType, lookupFail, conditionNotMet } = pin.attributes;
  const ofThisEnd = (tag: string): Element[] =>
    childrenOf(link, tag).filter(({ attributes }) => attributes.usage === usage);
  const constraint = textOf(ofThisEnd('has_FilterConstraint')[0], 'filterExpression');
  const record = blockOf(
    {
      ...{ Identifier: internalID, OLEType: `C${pinType}`, Partner: partner, LinkType: linkType },
      ...{ LookupFail: lookupFail, ConditionNotMet: conditionNotMet },
      Name: textOf(link, 'name'),
      Constraint: constraint,
    },
    { MetaBag: metaBagOf(pin) },
  );
  // No export has shown what one means on an input. As a property that nothing reads, it becomes a gap.
  if (constraint && usage === 'In')
    record.lists.Properties = [blockOf({ Name: 'constraint', Value: constraint })];
  addSettings(record, ofThisEnd('has_ParameterVal'));
  return record;
}

export function stageRecords(job: Element): Block[] {
  const objects = childrenOf(job, 'contains_JobObject');
  const stages = objects.filter(({ attributes }) => attributes['xsi:type']?.endsWith(':DSStageSDO'));
  const byId = new Map(
    [...objects, ...stages.flatMap(({ children }) => children)].map((own) => [own.attributes['xmi:id'], own]),
  );
  const outputRecord = (pin: Element): Block => {
    const link = byId.get(pin.attributes.isSourceOf_Link ?? '');
    const record = pinRecord(pin, link, 'Out');
    if (!link) return record;
    const schemas = [pin, byId.get(link.attributes.to_InputPin ?? '')]
      .flatMap(metaEntriesOf)
      .flatMap(({ values }) => (values.Name === 'Schema' && values.Value) || []);
    const { columns, isInOrder } = columnsOf(link, schemas);
    record.lists.Columns = columns;
    if (!isInOrder) record.values.ColumnOrder = 'unknown';
    return record;
  };
  return stages.flatMap((stage) => [
    stageRecord(stage),
    ...childrenOf(stage, 'has_InputPin').map((pin) =>
      pinRecord(pin, byId.get(pin.attributes.isTargetOf_Link ?? ''), 'In'),
    ),
    ...childrenOf(stage, 'has_OutputPin').map(outputRecord),
  ]);
}
