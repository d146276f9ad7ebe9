/** A script that moves `Date` by this many milliseconds, in Node or in a Worker. The clock keeps running. */
export function clockShiftScript(shift: number): string {
  return `{
    const RealDate = Date;
    const now = () => RealDate.now() + ${shift};
    globalThis.Date = new Proxy(RealDate, {
      construct: (_, given, target) => Reflect.construct(RealDate, given.length > 0 ? given : [now()], target),
      get: (_, name) => (name === "now" ? now : RealDate[name]),
    });
  }`;
}

/** The variable that makes a Node program run with its clock moved. */
export function clockShiftEnv(shift: number): { NODE_OPTIONS: string } {
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(clockShiftScript(shift))}` };
}
