// The timer, the ADC that it triggers and the DMA stream that empties it.
namespace Antmicro.Renode.Peripherals.Stm32h750
{
    using System;
    using System.Collections.Generic;
    using System.IO;
    using Antmicro.Renode.Core;

    public class Tim6 : Plain
    {
        public Tim6(IMachine machine, Rcc rcc, Pins pins) : base(machine) { this.rcc = rcc; this.pins = pins; }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(!Demand(rcc.Field(Rcc.APB1LENR, 4) == 1, "TIM6 has no clock")) return;
            this[at] = value & 0xFFFF;
            if(at != CR1 || (value & 1) == 0) return;
            Demand(Field(CR2, 4, 3) == 2, "TIM6 gives no trigger on update");
            rateHz = 2 * rcc.ApbHz() / (this[PSC] + 1) / (this[ARR] + 1);
            startedAt = Now();
            pins.Note("sampling", "started");
        }

        internal long Triggers() => Field(CR1, 0) == 1 ? (long)((Now() - startedAt) * rateHz) : 0;

        private const uint CR1 = 0x00, CR2 = 0x04, PSC = 0x28, ARR = 0x2C;
        private double startedAt, rateHz;
        private readonly Rcc rcc;
        private readonly Pins pins;
    }

    // ADC1 and what is wired to it: queued samples, and when they run out an idle circuit with a little noise.
    public class Adc : Plain
    {
        public Adc(IMachine machine, Rcc rcc, Pins pins) : base(machine) { this.rcc = rcc; this.pins = pins; }
        public int InjectPin { get; set; } = -1;
        public int InjectCounts { get; set; }
        public bool Dead { get; set; }
        public void Overrun() { this[ISR] |= OVR; }
        public void Unplug() { lock(signal) signal.Clear(); }

        // A file of little-endian int16, signed about mid-scale, with the channels interleaved.
        public void Play(string path)
        {
            var bytes = File.ReadAllBytes(path);
            lock(signal) for(var at = 0; at < bytes.Length; at += 2) signal.Enqueue(BitConverter.ToInt16(bytes, at));
        }

        public override void Reset() { base.Reset(); this[CR] = 1 << 29; calibrated = false; }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(!Demand(rcc.Field(Rcc.AHB1ENR, 5) == 1 && rcc.Field(0, 26) == 1, "ADC1 has no clock")) return;
            if(at == ISR) { this[ISR] &= ~value; return; }
            if(at == CR && value >> 31 == 1) calibrated = Field(CR, 28, 2) == 1 && (value & 1 << 16) != 0;
            if(at == CR && (value & 1) != 0 && Demand(calibrated, "ADC1 is not calibrated")) this[ISR] |= 1;
            this[at] = at == CR ? value & ~(1u << 31) : value;
        }

        // The codes of one scan; none if the ADC would not answer the trigger with DMA requests.
        internal IEnumerable<ushort> Scan()
        {
            var listening = (this[CR] & 5) == 5 && Field(CFGR, 5, 7) == (1 << 5 | 13) && Field(CFGR, 0, 5) == 3;
            if(!listening || Dead || (this[ISR] & OVR) != 0) yield break;
            for(var rank = 1; rank <= Field(SQR1, 0, 4) + 1; rank++)
            {
                var channel = (int)Field(SQR1 + rank / 5 * 4, rank % 5 * 6, 5);
                int sample;
                lock(signal) sample = signal.Count > 0 ? signal.Dequeue() : noise.Next(-3, 4);
                if(InjectPin >= 0 && pins.IsHigh(InjectPin)) sample += InjectCounts;
                yield return Field(PCSEL, channel) == 1 ? (ushort)Math.Clamp(sample + 32768, 0, 65535) : (ushort)0;
            }
        }

        private const uint ISR = 0x00, CR = 0x08, CFGR = 0x0C, PCSEL = 0x1C, SQR1 = 0x30, OVR = 1 << 4;
        private bool calibrated;
        private readonly Queue<short> signal = new Queue<short>();
        private readonly Random noise = new Random(0);
        private readonly Rcc rcc;
        private readonly Pins pins;
    }

    // Stream 0 of DMA1. An emulator event for each sample would be slow, so it catches up when it is looked at.
    public class Dma : Plain
    {
        public Dma(IMachine machine, Rcc rcc, Pins pins, Tim6 timer, Adc adc, Plain mux) : base(machine)
        {
            (this.rcc, this.timer, this.adc, this.mux) = (rcc, timer, adc, mux);
            pins.Changing += pin => { if(pin == adc.InjectPin) CatchUp(); };
        }

        public override void Reset() { base.Reset(); served = 0; }
        public override uint ReadDoubleWord(long at) { CatchUp(); return this[at]; }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(!Demand(rcc.Field(Rcc.AHB1ENR, 0) == 1, "DMA1 has no clock")) return;
            if(at == LIFCR) this[LISR] &= ~value; else this[at] = value;
            if(at != CR || (value & 1) == 0) return;
            length = this[NDTR];
            Demand((value & 0x7FC0) == 0x2D00, "DMA1 is not set for half-words into a ring");
            Demand(mux[0] == 9 && this[PAR] == 0x40022040, "DMA1 is not connected to ADC1");
            Demand(this[M0AR] >= 0x24000000, "DMA1 cannot reach the tightly coupled memories");
        }

        private void CatchUp()
        {
            if(Field(CR, 0) == 0) return;
            for(var due = timer.Triggers(); served < due; served++)
            {
                foreach(var code in adc.Scan())
                {
                    machine.SystemBus.WriteWord(this[M0AR] + 2 * (length - this[NDTR]), code);
                    if(--this[NDTR] == length / 2) this[LISR] |= HTIF;
                    if(this[NDTR] == 0) { this[LISR] |= TCIF; this[NDTR] = length; }
                }
            }
        }

        private const uint LISR = 0x00, LIFCR = 0x08, CR = 0x10, NDTR = 0x14, PAR = 0x18, M0AR = 0x1C;
        private const uint HTIF = 1 << 4, TCIF = 1 << 5;
        private uint length;
        private long served;
        private readonly Rcc rcc;
        private readonly Tim6 timer;
        private readonly Adc adc;
        private readonly Plain mux;
    }
}
