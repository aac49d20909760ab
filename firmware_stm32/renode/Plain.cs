// The base of the STM32H750's peripherals, as far as the firmware uses them. Renode compiles this folder's files
// as one when it starts. The core, NVIC, MPU, SysTick, cycle counter and watchdog are Renode's own.
//
// These stand-ins share the port's reading of the reference manual: they prove its logic, not its drivers. Where
// real hardware would silently do nothing, they log an error.
namespace Antmicro.Renode.Peripherals.Stm32h750
{
    using System;
    using Antmicro.Renode.Core;
    using Antmicro.Renode.Logging;
    using Antmicro.Renode.Peripherals.Bus;

    // Registers that read back what was written.
    public class Plain : IDoubleWordPeripheral, IKnownSize
    {
        public Plain(IMachine machine) { this.machine = machine; }
        public virtual long Size => 0x400;
        public virtual uint ReadDoubleWord(long offset) => this[offset];
        public virtual void WriteDoubleWord(long offset, uint value) { this[offset] = value; }
        public virtual void Reset() { Array.Clear(words, 0, words.Length); }
        internal uint this[long offset] { get => words[offset / 4]; set => words[offset / 4] = value; }
        internal uint Field(long offset, int position, int bits = 1) => this[offset] >> position & (1u << bits) - 1;

        protected double Now()
        {
            if(machine.SystemBus.TryGetCurrentCPU(out var cpu)) cpu.SyncTime();
            return machine.ElapsedVirtualTime.TimeElapsed.TotalSeconds;
        }

        protected bool Demand(bool met, string complaint)
        {
            if(!met) this.Log(LogLevel.Error, complaint);
            return met;
        }

        protected readonly IMachine machine;
        private readonly uint[] words = new uint[0xC00];
    }
}
