// The GPIO ports, with a log of every edge.
namespace Antmicro.Renode.Peripherals.Stm32h750
{
    using System;
    using System.Collections.Generic;
    using System.IO;
    using Antmicro.Renode.Core;

    // All eleven ports. Pins are numbered 16 * port + number.
    public class Pins : Plain
    {
        public Pins(IMachine machine, Rcc rcc) : base(machine) { this.rcc = rcc; Reset(); }
        public override long Size => 11 * 0x400;
        public string LogPath { get; set; }
        public void Drive(int pin, bool high) { driven[pin] = high; }
        public void Release(int pin) { driven.Remove(pin); }

        public override void Reset()
        {
            base.Reset();
            for(var port = 0; port < 11; port++) this[port * 0x400 + MODER] = uint.MaxValue;
            for(var pin = 0; pin < shown.Length; pin++) Show(pin);
        }

        public override uint ReadDoubleWord(long at)
        {
            if(at % 0x400 != IDR) return this[at];
            var levels = 0u;
            for(var number = 0; number < 16; number++)
            {
                var pin = (int)(at / 0x400 * 16 + number);
                var high = driven.TryGetValue(pin, out var level) ? level : Field(at - IDR + PUPDR, 2 * number, 2) == 1;
                if(high && Mode(pin) != Analog) levels |= 1u << number;
            }
            return levels;
        }

        public override void WriteDoubleWord(long at, uint value)
        {
            var port = (int)(at / 0x400);
            if(!Demand(rcc.Field(Rcc.AHB4ENR, port) == 1, "a GPIO port has no clock")) return;
            if(at % 0x400 == BSRR) this[at - BSRR + ODR] = this[at - BSRR + ODR] & ~(value >> 16) | value & 0xFFFF;
            else this[at] = value;
            for(var pin = 16 * port; pin < 16 * port + 16; pin++) Show(pin);
        }

        internal uint Mode(int pin) => Field(pin / 16 * 0x400 + MODER, pin % 16 * 2, 2);
        internal uint Function(int pin) => Field(pin / 16 * 0x400 + AFRL + pin % 16 / 8 * 4, pin % 8 * 4, 4);
        internal bool IsHigh(int pin) => shown[pin] == "high";
        internal event Action<int> Changing;

        internal void Note(string what, string state)
        {
            if(LogPath != null) File.AppendAllText(LogPath, FormattableString.Invariant($"{Now():F7} {what} {state}\n"));
        }

        private void Show(int pin)
        {
            var state = Mode(pin) != Output ? null : Field(pin / 16 * 0x400 + ODR, pin % 16) == 1 ? "high" : "low";
            if(state == shown[pin]) return;
            Changing?.Invoke(pin);
            shown[pin] = state;
            Note($"P{(char)('A' + pin / 16)}{pin % 16}", state ?? "floating");
        }

        private const uint MODER = 0x00, PUPDR = 0x0C, IDR = 0x10, ODR = 0x14, BSRR = 0x18, AFRL = 0x20;
        private const uint Output = 1, Analog = 3;
        private readonly string[] shown = new string[11 * 16];
        private readonly Dictionary<int, bool> driven = new Dictionary<int, bool>();
        private readonly Rcc rcc;
    }
}
