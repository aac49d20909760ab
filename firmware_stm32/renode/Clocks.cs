// Power, clocks, resets and the chip's revision.
namespace Antmicro.Renode.Peripherals.Stm32h750
{
    using Antmicro.Renode.Core;
    using Antmicro.Renode.Peripherals.Bus;

    public class Pwr : Plain
    {
        public Pwr(IMachine machine) : base(machine) { }
        public override uint ReadDoubleWord(long at) => this[at] | (at == CSR1 || at == D3CR ? Ready : 0);
        private const uint CSR1 = 0x04, D3CR = 0x18, Ready = 1 << 13;
    }

    public class Dbgmcu : Plain
    {
        public Dbgmcu(IMachine machine) : base(machine) { }
        public override uint ReadDoubleWord(long at) => at == 0 ? 0x20036450u : 0; // revision V
    }

    public class Rcc : Plain
    {
        public Rcc(IMachine machine) : base(machine) { }
        public uint CrystalHz { get; set; } // 0 is a dead crystal

        // The bench announces its own resets. Any other is the firmware's: asked for, or the watchdog's.
        public void Announce(bool power) { announced = power ? PowerFlags : PinFlag; }

        public void WatchForSoftwareReset(IRQControllers.NVIC nvic)
        {
            const long AIRCR = 0xD0C;
            machine.SystemBus.SetHookBeforePeripheralWrite<uint>(nvic, (value, at) =>
            {
                if(at == AIRCR && (value & 1 << 2) != 0) announced = PinFlag | SoftwareFlag;
                return value;
            });
        }

        public override void Reset()
        {
            var flags = this[RSR];
            base.Reset();
            this[RSR] = announced == PowerFlags ? PowerFlags : flags | (announced ?? PinFlag | WatchdogFlag);
            announced = null;
        }

        public override uint ReadDoubleWord(long at)
        {
            if(at == CFGR) return this[at] & 7 | (this[at] & 7) << 3;
            if(at != CR) return this[at];
            var on = this[CR] & (1u << 24 | 1u << 26 | (CrystalHz > 0 ? 1u << 16 : 0));
            return this[CR] & ~(1u << 17 | 1u << 25 | 1u << 27) | on << 1;
        }

        public override void WriteDoubleWord(long at, uint value)
        {
            if(at != RSR) this[at] = value;
            else if((value & 1 << 16) != 0) this[RSR] = 0;
        }

        // Of every APB bus, on the assumption that AHB and APB each halve the clock.
        internal double ApbHz()
        {
            Demand(this[CFGR] == 3 && this[0x18] == 0x48 && this[0x1C] == 0x440, "the bus clocks are not set up");
            var source = Field(0x28, 0, 2) == 2 ? CrystalHz : 64e6;
            return source / Field(0x28, 4, 6) * (Field(0x30, 0, 9) + 1) / (Field(0x30, 9, 7) + 1) / 4;
        }

        internal const uint AHB1ENR = 0xD8, AHB4ENR = 0xE0, APB1LENR = 0xE8, APB2ENR = 0xF0;
        private const uint CR = 0x00, CFGR = 0x10, RSR = 0xD0;
        private const uint PinFlag = 1 << 22, PowerFlags = 7 << 21, SoftwareFlag = 1 << 24, WatchdogFlag = 1 << 26;
        private uint? announced;
    }
}
