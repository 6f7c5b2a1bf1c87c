// The words that tell work from commentary. They only rank what a plan's structure offers, so a plan in a language
// that is missing here is still read.
import { type Heading, headingsAbove, type Line } from './outline.ts';

const WORK_UNITS = new Set(
  `task phase step stage milestone session commit pr
  tarea tarefa tâche aufgabe taak zadanie задача fase etapa étape etappe etap paso passo schritt stap steg krok
  adım aşama langkah tahap bước фаза этап шаг етап крок 任务 任務 阶段 階段 步骤 步驟 步 タスク フェーズ ステップ 手順 단계`.split(
    /\s+/,
  ),
);

const NOT_WORK_UNIT =
  /^(option|alternative|approach|example|scenario|case|test|risk|question|decision|requirement|appendix|figure|table|version|v|q|ac|level|layer|opción|opção|вариант|方案)$/;

const WORK_SECTION =
  /\b(tasks?|steps?|to-?dos?|implementa\w+|execution|changes|plan|approach|work|pasos|passos|tareas|tarefas|schritte|aufgaben)\b|étapes|tâches|шаги|задачи|步骤|任务|实施|实现|手順|実装|구현/i;

const COMMENTARY =
  /^[^\p{L}]{0,12}(?:(?:manual|open|key|high-level|success|acceptance|completion|validation|exit|review|design) )?(overview|summary|context|background|problem|(non-)?goals?|criteria|verification|test plan|definition of done|done when|risks?|questions|decisions|assumptions|requirements|prerequisites|notes|references|out of scope|future|post-completion|rollback)\b/iu;

// In other languages only a whole title counts, since these words also name features: 目标检测 is object detection.
const COMMENTARY_TITLES = new Set(
  `概述 概览 概要 背景 目标 目標 目的 风险 風險 リスク 项目概述 项目背景 项目目标 專案概述 技术栈 技术选型 技術スタック
  개요 배경 목표 resumen resumo résumé contexto contexte contesto kontext objetivo objetivos objectif objectifs obiettivo
  ziel ziele riesgos riscos risques risiken überblick übersicht panoramica обзор контекст цель цели риски`.split(
    /\s+/,
  ),
);

/** Such as "phase" or "étape", in lower case. */
export function isWorkUnit(word: string): boolean {
  return WORK_UNITS.has(word);
}

/** Such as "option" or "example", which are numbered too. */
export function isNeverWorkUnit(word: string): boolean {
  return NOT_WORK_UNIT.test(word);
}

export function isCommentary(title: string): boolean {
  return COMMENTARY.test(title) || COMMENTARY_TITLES.has(title.toLowerCase().replace(/\P{L}/gu, ''));
}

/** What the nearest heading that tells says of a line. The plan's title tells nothing. */
export function purposeOf(line: Line): 'work' | 'commentary' | undefined {
  for (const heading of headingsAbove(line).filter(({ level }) => level > 1)) {
    const start = { ...heading, text: heading.text.slice(0, 200) };
    if (isCommentary(start.text) || isScenarioHeading(start)) return 'commentary';
    if (WORK_SECTION.test(start.text)) return 'work';
  }
  return undefined;
}

export function isScenarioHeading({ level, text }: Heading): boolean {
  if (level !== 2 && level !== 3) return false;
  const words = text.toLowerCase().replace(/end[- ]to[- ]end/g, 'e2e');
  const purpose = /\b(tests?|testing|scenarios?|validation|verification|checks?|acceptance)\b/;
  return /\be2e\b/.test(words) && (purpose.test(words) || /^\W*e2e\W*$/.test(words));
}
